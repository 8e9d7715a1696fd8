package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ralph/internal/gateway"
)

// costByModel gives a line for each model, the dearest first.
func costByModel(models gateway.UsageByModel) string {
	var text strings.Builder
	for _, name := range slices.SortedFunc(maps.Keys(models), func(a, b string) int {
		return cmp.Or(cmp.Compare(models[b].CostUSD, models[a].CostUSD), cmp.Compare(a, b))
	}) {
		fmt.Fprintf(&text, "Model %s: %s\n", Line(name), Cost(models[name]))
	}
	return text.String()
}
