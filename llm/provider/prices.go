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

// DescribePricesFromEnv says in a line which lists of prices and limits
// [FromEnv] goes by. The error is what is wrong with the one in WEFT_PRICES.
func DescribePricesFromEnv(getenv func(string) string) (string, error) {
	builtIn := "the built-in list of " + PricesDate
	path, _ := firstSet(getenv, []string{pricesVar})
	if path == "" {
		return builtIn, nil
	}
	_, list, err := readPrices(getenv)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s (models: %d), then %s", path, len(list), builtIn), nil
}

// readPrices returns the user's price list, which is empty if none is named.
func readPrices(getenv func(string) string) (text string, list catalog.List, err error) {
	path, _ := firstSet(getenv, []string{pricesVar})
	if path == "" {
		return "", nil, nil
	}
	text, err = textfile.ReadFile(path, maxPricesSize)
	if err != nil {
		return "", nil, fmt.Errorf("provider: the price list cannot be read: %w; check %s, or prices in weft.yaml",
			err, pricesVar)
	}
	list, err = catalog.Parse(text)
	if err != nil {
		return "", nil, fmt.Errorf("provider: the price list %s, %w", path, err)
	}
	return text, list, nil
}
