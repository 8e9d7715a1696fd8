package gateway

// Charge counts a model request that the host made itself towards the cost and the budget.
func (g *Gateway) Charge(model string, inputTokens, outputTokens int64) Usage {
	usage := g.bill(tokens{input: max(0, inputTokens), output: max(0, outputTokens)}, model)
	g.spent.replace(nil, UsageByModel{model: usage})
	return usage
}
