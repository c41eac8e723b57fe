package serde

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// json decodes the older serializer's format: Python's JSON, in which an object
// of a class is {"lc": 1 or 2, "type": "constructor", "id": [module..., class]}.
func (d *decoder) json(data []byte) error {
	strict, err := quoteNonFinite(bytes.ToValidUTF8(data, []byte("\uFFFD")))
	if err != nil {
		return err
	}
	var compact bytes.Buffer
	if json.Compact(&compact, strict) != nil {
		return ErrDamaged
	}
	return d.revive(compact.Bytes())
}

// quoteNonFinite makes strings of the NaN and Infinity that Python writes bare.
// On its way it checks the nesting.
func quoteNonFinite(data []byte) ([]byte, error) {
	out, depth := make([]byte, 0, len(data)), 0
	for len(data) > 0 {
		n := 1
		switch data[0] {
		case '"':
			n = stringLen(data)
		case '[', '{':
			depth++
			if depth > maxDepth {
				return nil, ErrTooDeep
			}
		case ']', '}':
			depth--
		case 'N', 'I', '-':
			for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
				if bytes.HasPrefix(data, []byte(word)) {
					out, data, n = append(out, `"`+word+`"`...), data[len(word):], 0
				}
			}
		}
		out, data = append(out, data[:n]...), data[n:]
	}
	return out, nil
}

func (d *decoder) revive(value json.RawMessage) error {
	if value[0] == '"' || !bytes.Contains(value, []byte(`"constructor"`)) {
		d.out = append(d.out, value...)
		return nil
	}
	if fields := Fields(value); fields["lc"] != nil && Text(fields["type"]) == "constructor" {
		var id []string
		if json.Unmarshal(fields["id"], &id) == nil && len(id) > 0 {
			return d.construct(id[0], id[len(id)-1], fields)
		}
	}
	d.write(string(value[0]))
	for i, part := range split(value) {
		if value[0] == '{' && i%2 == 1 {
			d.write(":")
		} else {
			d.separate(i)
		}
		if err := d.revive(part); err != nil {
			return err
		}
	}
	d.write(string(value[len(value)-1]))
	return nil
}

func (d *decoder) construct(module, class string, fields map[string]json.RawMessage) error {
	value, args := fields["kwargs"], Items(fields["args"])
	switch {
	case len(value) > 2:
	case len(args) == 1 && module != "pathlib" && class != "timezone":
		value = args[0]
	case len(args) > 0:
		value = fields["args"]
	default:
		value = json.RawMessage("{}")
	}
	if b := Text(value); module == "builtins" && Text(fields["method"]) == "fromhex" {
		data, err := hex.DecodeString(b)
		if err != nil {
			return ErrDamaged
		}
		d.bytes(data)
		return nil
	}
	start := len(d.out)
	if err := d.revive(value); err != nil {
		return err
	}
	// A message's type is left out where it is the class's default.
	kind, _, isMessage := strings.Cut(class, "Message")
	if written := d.out[start:]; isMessage && strings.HasPrefix(module, "langchain") && len(Fields(written)) > 0 && Fields(written)["type"] == nil {
		d.out = append(d.out[:len(d.out)-1], `,"type":`...)
		d.text([]byte(strings.ToLower(kind)))
		d.write("}")
	}
	d.simplify(module, class, start)
	return nil
}
