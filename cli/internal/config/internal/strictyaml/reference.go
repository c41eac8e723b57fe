package strictyaml

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	reference = regexp.MustCompile(`\$\$\{|\$\{([$%{])\}|\$\{([A-Za-z_]\w*)(:-[^{}]*)?\}|\$\{`)
	// foreignReference matches how shells, Windows and templates name a variable.
	foreignReference = regexp.MustCompile(`(\$+)(?:env:|\()?([A-Za-z_]\w+)|(%)([A-Za-z_]\w\w+)%|(\{)\{ *(?:\.?[Ee]nv)?\.?(\w+) *\}\}`)
	variableLike     = regexp.MustCompile(`^[A-Z][A-Z0-9_]{2,}$`)
	endsInWord       = regexp.MustCompile(`\w$`)
	// shellFlag comes before an argument in which a shell replaces the variables.
	shellFlag = regexp.MustCompile(`(?i)^(-[el]*c|/c|-command)$`)
)

// expand replaces the references in a scalar. It runs after parsing, and once,
// so a variable's value is never read as YAML or as another reference.
func (d *decoder) expand(text, path string, f field) (string, bool) {
	before := len(d.mistakes) + len(d.unset)
	if !f.prose {
		d.refuseForeign(text, path)
	}
	text = reference.ReplaceAllStringFunc(text, func(ref string) string {
		m := reference.FindStringSubmatch(ref)
		sign, name, fallback := m[1], m[2], m[3]
		switch {
		case ref == "$${":
			return "${"
		case sign != "":
			return sign
		case name == "":
			d.fail(path, "a ${ starts no reference; write ${NAME} or ${NAME:-default}, or $${ for the characters themselves")
			return ""
		}
		return d.variable(name, fallback, path)
	})
	return text, len(d.mistakes)+len(d.unset) == before
}

// variable returns the value of a reference. A fallback starts with :-.
func (d *decoder) variable(name, fallback, path string) string {
	value := d.Getenv(name)
	d.substituted += len(value)
	switch {
	case d.substituted > maxBytes:
		d.fail(path, "references bring in more than %d MiB; use fewer", maxBytes>>20)
		return ""
	case value != "":
		at := d.places[path]
		at.variable = name
		d.places[path] = at
		d.secrets[value] = name
	case fallback == "":
		const notSet = "the variable %s is not set; set it in the environment or in .env, or give a default with ${%[1]s:-value}"
		d.unset = append(d.unset, d.Mistake(path, notSet, shown(name)))
	}
	return cmp.Or(value, strings.TrimPrefix(fallback, ":-"))
}

// refuseForeign reports $NAME, %NAME% or {{NAME}} where it plainly means a
// variable: one of that name is set, or it is a word of its own in capitals.
// That leaves pa$word, ?$filter= and %E4%B8%AD alone.
func (d *decoder) refuseForeign(text, path string) {
	text = reference.ReplaceAllString(text, " ")
	for _, at := range foreignReference.FindAllStringIndex(text, -1) {
		m := foreignReference.FindStringSubmatch(text[at[0]:at[1]])
		sign, name := m[1]+m[3]+m[5], m[2]+m[4]+m[6]
		ownWord := !endsInWord.MatchString(text[max(0, at[0]-1):at[0]])
		if len(sign) == 1 && (d.Getenv(name) != "" || ownWord && variableLike.MatchString(name)) {
			d.fail(path, "this variable would not be replaced; write ${%s}, or ${%s} for a plain %[2]s", shown(name), sign)
			return
		}
	}
}
