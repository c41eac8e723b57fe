package llm

import (
	"encoding/base64"
	"image"
	_ "image/gif"  // for DecodeConfig
	_ "image/jpeg" // likewise
	_ "image/png"  // likewise
	"strings"
)

// The dearest ways in which providers count an image.
const (
	// Qwen takes a token for each patch of this many pixels a side, up to a limit.
	patchSide, mostPatches = 28, 16384
	// gpt-4o-mini takes up to eight tiles, at 33 times the tokens of gpt-4o.
	mostMiniTokens = 2833 + 8*5667
)

// inputBound is [EstimateTokens] with each image at the most that it may cost.
func inputBound(info Info, req *Request) int {
	n := EstimateTokens(req)
	for i := range req.Messages {
		for _, picture := range req.Messages[i].Images {
			n += max(imageBound(info, picture)-tokensPerImage, 0)
		}
	}
	return n
}

func imageBound(info Info, picture Image) int {
	if strings.Contains(info.Name, "gpt-4o-mini") {
		return mostMiniTokens
	}
	_, data, _ := strings.Cut(picture.URL, ";base64,")
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil { // It is an address, or in another format.
		return mostPatches
	}
	return min(min(size.Width/patchSide+1, mostPatches)*min(size.Height/patchSide+1, mostPatches), mostPatches)
}
