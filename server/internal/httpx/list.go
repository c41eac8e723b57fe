package httpx

import (
	"iter"

	"github.com/weft/weft/internal/jsonx"
)

// List is an answer that is a JSON array. Its items are made, sent and forgotten
// one at a time, so its length costs no memory.
type List iter.Seq2[Object, error]

// sendList answers a failure with its status if nothing has been sent yet. After
// that it cuts the connection, so that no client takes a part for the whole.
func (r *Request) sendList(list List) {
	r.W.Header().Set("Content-Type", "application/json")
	out := r.Sender()
	err := out.list(list)
	if err != nil && !out.begun {
		r.Answer(nil, err)
		return
	}
	_, _ = out.End(err) // It has no error to return.
}

func (s *Sender) list(list List) error {
	s.Raw("[")
	separator := ""
	for item, err := range list {
		if err != nil {
			return err
		}
		raw, err := jsonx.Marshal(item)
		if err != nil {
			return err
		}
		s.Raw(separator)
		s.buf.Write(raw)
		separator = ","
		if s.buf.Len() > pieceBytes {
			s.write()
		}
		if s.err != nil {
			return s.err
		}
	}
	s.Raw("]")
	s.write()
	return s.err
}
