package calc

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	currencyMark = regexp.MustCompile(`^(?:\\?\p{Sc}|us\$|hk\$|人民币|[美欧日港]?元|英镑|(?:usd|eur|gbp|cny|rmb|jpy|hkd|yuan|dollars?|euros?)\b)`)
	// currencies gives one name to the marks of one currency.
	currencies = map[string]string{
		"us$": "$", "usd": "$", "dollar": "$", "dollars": "$", "美元": "$",
		"eur": "€", "euro": "€", "euros": "€", "欧元": "€", "gbp": "£", "英镑": "£",
		"cny": "¥", "rmb": "¥", "yuan": "¥", "元": "¥", "人民币": "¥", "日元": "jpy", "hk$": "hkd", "港元": "hkd",
	}
	// pointedThousands matches what is a thousand times more in much of Europe.
	pointedThousands = regexp.MustCompile(`(?:€|eur)\s*[1-9]\d{0,2}\.\d{3}\b|(?:^|[^\d,])[1-9]\d{0,2}\.\d{3}\s*(?:€|eur)`)
)

// eatCurrency passes over the mark of a currency. Amounts in two of them cannot be reckoned with.
func (p *parser) eatCurrency() bool {
	mark := currencyMark.FindString(p.rest())
	if mark == "" || !p.eat(mark) {
		return false
	}
	currency := strings.TrimPrefix(mark, `\`)
	if name, ok := currencies[currency]; ok {
		currency = name
	}
	switch {
	case p.currency == "" && pointedThousands.MatchString(p.text):
		p.fail(errors.New("an amount such as €1.500 is ambiguous; write 1500 or 1.5"))
	case p.currency != "" && p.currency != currency:
		p.fail(fmt.Errorf("the expression has both %s and %s; convert to one currency, and write the numbers alone", p.currency, currency))
	}
	p.currency = currency
	p.amounts++
	return true
}
