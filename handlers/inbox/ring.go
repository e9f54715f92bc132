package inbox

import "sync"

const ringSize = 4096

// ring holds the latest deliveries. Adding is on the request path and finding
// is rare, so there is no index.
type ring struct {
	mu      sync.Mutex
	entries [ringSize]Delivery
	next    int
}

func (r *ring) add(d Delivery) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries[r.next] = d
	r.next = (r.next + 1) % ringSize
}

func (r *ring) find(guid string) (Delivery, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for age := 1; age <= ringSize; age++ {
		if d := &r.entries[(r.next-age+ringSize)%ringSize]; d.GUID == guid {
			return *d, nil
		}
	}
	return Delivery{}, ErrNotFound
}
