package web

import (
	"context"
	"net/http"

	"github.com/moltenhub-app/moltenhub/app/web/ui"
)

func (d *Dashboard) deliveries(w http.ResponseWriter, r *http.Request) error {
	page, err := d.Board.Deliveries(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	return ui.Render(w, r, http.StatusOK, d.deliveriesPage(r.URL.Query(), page))
}

func (d *Dashboard) followDeliveries(events *ui.Stream, r *http.Request) error {
	return d.Board.Watch(r.Context(), func(ctx context.Context) error {
		page, err := d.Board.Deliveries(ctx, r.URL.Query())
		if err != nil {
			return err
		}
		return events.Patch(ctx, d.deliveryList(r.URL.Query(), page))
	})
}
