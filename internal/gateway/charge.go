package gateway

// Charge counts a model request that the host made itself towards the cost and the budget.
func (g *Gateway) Charge(model string, inputTokens, outputTokens int64) Usage {
	t := tokens{input: max(0, inputTokens), output: max(0, outputTokens)}
	price, known := g.price(&anthropic, model)
	usage := Usage{InputTokens: t.input, OutputTokens: t.output, CostUSD: price.cost(t), Unpriced: !known}
	g.spent.add(usage)
	return usage
}
