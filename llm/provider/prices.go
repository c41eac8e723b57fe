package provider

import (
	"fmt"

	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/llm/internal/catalog"
)

// PricesDate is the day of the built-in prices, which a model's Info reports.
const PricesDate = catalog.Date

const (
	pricesVar     = "WEFT_PRICES"
	maxPricesSize = 16 << 20
)

// readPrices returns the user's price list, which is empty if none is named.
func readPrices(getenv func(string) string) (string, error) {
	path, _ := firstSet(getenv, []string{pricesVar})
	if path == "" {
		return "", nil
	}
	text, err := textfile.ReadFile(path, maxPricesSize)
	if err != nil {
		return "", fmt.Errorf("provider: the price list cannot be read: %w; check %s, or prices in weft.yaml",
			err, pricesVar)
	}
	if _, err := catalog.Parse(text); err != nil {
		return "", fmt.Errorf("provider: the price list %s, %w", path, err)
	}
	return text, nil
}
