package app

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/sourcegraph/conc/pool"

	"github.com/moltenhub-app/moltenhub/app/config"
	"github.com/moltenhub-app/moltenhub/app/onboard"
)

// door is the server's ports. What answers behind them can change, which is how
// the set-up page gives way to the whole server. In between, requests wait.
type door struct {
	listeners []net.Listener // the webhook's, then the dashboard's if it has its own
	pages     bool           // whether the dashboard and the API are served
	announce  sync.Once

	mu     sync.Mutex
	behind *room
}

type room struct {
	ready       chan struct{}
	hook, front http.Handler
}

// listen opens the ports. Without pages, only an App's webhook needs one.
func listen(ctx context.Context, cfg config.Config, pages bool) (*door, error) {
	d := &door{pages: pages}
	d.hold()
	for _, port := range []struct{ section, address string }{{"server", cfg.Server.Listen()}, {"dashboard", cfg.DashboardListen()}} {
		if port.address == "" || !pages && (port.section == "dashboard" || !cfg.HasApp()) {
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", port.address)
		if err != nil {
			return nil, exitError{fmt.Errorf("%w; change %[2]s.address or %[2]s.port", err, port.section), exitConfig}
		}
		d.listeners = append(d.listeners, listener)
	}
	return d, nil
}

// hold makes requests wait for the next open.
func (d *door) hold() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.behind = &room{ready: make(chan struct{})}
}

func (d *door) room() *room {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.behind
}

func (d *door) open(ctx context.Context, hook, front http.Handler) {
	room := d.room()
	room.hook, room.front = hook, front
	close(room.ready)
	d.announce.Do(func() {
		if len(d.listeners) > 0 {
			zerolog.Ctx(ctx).Info().Stringer("address", d.listeners[0].Addr()).Str("dashboard", d.localURL()).Msg("listening")
		}
	})
}

// localURL returns where a browser on this host finds the pages, if there are any.
func (d *door) localURL() string {
	if !d.pages {
		return ""
	}
	address := d.listeners[len(d.listeners)-1].Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return fmt.Sprint("http://localhost:", address.Port)
	}
	return "http://" + address.String()
}

func (d *door) to(pick func(*room) http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		room := d.room()
		select {
		case <-room.ready:
			pick(room).ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

// handlers returns a handler for each listener.
func (d *door) handlers() []http.Handler {
	front := d.to(func(r *room) http.Handler { return r.front })
	public := http.NewServeMux()
	public.Handle("POST "+onboard.HookPath, d.to(func(r *room) http.Handler { return r.hook }))
	if d.pages && len(d.listeners) == 1 {
		public.Handle("/", front)
		return []http.Handler{public}
	}
	public.Handle("GET /healthz", front)
	public.Handle("GET /readyz", front)
	return []http.Handler{public, front}[:len(d.listeners)]
}

// serveUntil serves HTTP for as long as work runs. That includes the grace
// period of a shutdown, because GitHub does not send a delivery twice.
func (d *door) serveUntil(ctx context.Context, work func(context.Context) error) error {
	all := pool.New().WithContext(ctx).WithCancelOnError()
	var servers []*http.Server
	for i, handler := range d.handlers() {
		server := &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       time.Minute,
			IdleTimeout:       2 * time.Minute,
			BaseContext:       func(net.Listener) context.Context { return context.WithoutCancel(ctx) },
		}
		servers = append(servers, server)
		all.Go(func(context.Context) error {
			if err := server.Serve(d.listeners[i]); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
	}
	all.Go(func(ctx context.Context) error {
		err := work(ctx)
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		for _, server := range servers {
			if server.Shutdown(last) != nil {
				server.Close()
			}
		}
		return err
	})
	return all.Wait()
}
