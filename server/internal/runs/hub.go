package runs

import (
	"slices"
	"strings"
	"sync"

	"github.com/weft/weft/store"
)

// Topics are announced to every server. A key has no line breaks in it.
func newsOf(key store.Key) string { return "news\n" + key.Owner + "\n" + key.ID }
func stopOf(run *Run) string      { return "stop\n" + run.Key.Owner + "\n" + run.Key.ID + "\n" + run.ID }

// hub tells this process's listeners of announcements.
type hub struct {
	mu        sync.Mutex
	listeners map[string][]*func()
}

// listen has fn, which must not block, called for each announcement of topic.
func (h *hub) listen(topic string, fn func()) (stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.listeners == nil {
		h.listeners = map[string][]*func(){}
	}
	h.listeners[topic] = append(h.listeners[topic], &fn)
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.listeners[topic] = slices.DeleteFunc(h.listeners[topic], func(other *func()) bool { return other == &fn })
		if len(h.listeners[topic]) == 0 {
			delete(h.listeners, topic)
		}
	}
}

func (h *hub) hear(topic string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, fn := range h.listeners[topic] {
		(*fn)()
	}
	if topic != "" {
		return
	}
	for topic, listeners := range h.listeners { // something was missed: let all readers look
		for _, fn := range listeners {
			if strings.HasPrefix(topic, "news\n") {
				(*fn)()
			}
		}
	}
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
