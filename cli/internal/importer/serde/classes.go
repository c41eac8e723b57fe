package serde

import (
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// simplify replaces the arguments of a class, written from start on, with the
// usual JSON for that class. For most classes the arguments are that already.
func (d *decoder) simplify(module, class string, start int) {
	args := d.out[start:]
	var text string
	module, _, _ = strings.Cut(module, ".")
	switch {
	case strings.HasPrefix(module, "pydantic") && strings.HasPrefix(class, "Secret"):
		d.lose("the value of a pydantic " + class + " was masked, since Weft stores no secrets")
		text = "**********"
	case module == "uuid" && class == "UUID":
		id, err := uuid.Parse(Text(args))
		if err != nil {
			return
		}
		text = id.String()
	case module == "pathlib":
		var parts []string
		if json.Unmarshal(args, &parts) != nil {
			return
		}
		text = path.Join(parts...)
	case module == "re":
		parts := Items(args)
		if len(parts) == 0 {
			return
		}
		text = Text(parts[0])
	case module == "datetime" && class == "timedelta":
		var n []float64
		if json.Unmarshal(args, &n) == nil && len(n) == 3 {
			d.out = d.out[:start]
			d.float(n[0]*86400+n[1]+n[2]/1e6, 64)
		}
		return
	case module == "datetime":
		text = calendar(class, args)
		if text == "" {
			return
		}
	default:
		return
	}
	d.out = d.out[:start]
	d.text([]byte(text))
}

// calendar returns a date, a time of day or an offset in ISO 8601, or "".
func calendar(class string, args []byte) string {
	switch class {
	case "date":
		var n []int
		if json.Unmarshal(args, &n) == nil && len(n) == 3 {
			return fmt.Sprintf("%04d-%02d-%02d", n[0], n[1], n[2])
		}
	case "time":
		var t struct {
			Hour, Minute, Second, Microsecond int
			TZInfo                            string
		}
		if json.Unmarshal(args, &t) != nil {
			return ""
		}
		text := fmt.Sprintf("%02d:%02d:%02d", t.Hour, t.Minute, t.Second)
		if t.Microsecond != 0 {
			text += fmt.Sprintf(".%06d", t.Microsecond)
		}
		if t.TZInfo != "" && t.TZInfo[0] != '+' && t.TZInfo[0] != '-' {
			return text + "[" + t.TZInfo + "]"
		}
		return text + t.TZInfo
	case "timezone":
		if parts := Items(args); len(parts) > 0 {
			if seconds, err := strconv.Atoi(string(parts[0])); err == nil {
				return time.Time{}.In(time.FixedZone("", seconds)).Format("-07:00")
			}
		}
	}
	return ""
}
