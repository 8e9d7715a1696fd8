package cli

import (
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"ralph/internal/config"
)

// spendFlags are the flags of every command that can call a model.
type spendFlags struct {
	budget   float64
	duration time.Duration
	changed  func(flag string) bool
}

func (f *spendFlags) register(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&f.budget, "budget", 0, "stop once the model has cost this many `USD`")
	cmd.Flags().DurationVar(&f.duration, "max-duration", 12*time.Hour, "stop after this long")
	f.changed = cmd.Flags().Changed
}

// apply lays the flags that were given over the configuration's limits.
func (f *spendFlags) apply(limits *config.Limits) error {
	switch {
	case f.duration <= 0:
		return errors.New("--max-duration must be more than zero, as in 90m or 8h")
	case f.budget < 0 || math.IsNaN(f.budget) || math.IsInf(f.budget, 0):
		return errors.New("--budget must be an amount in US dollars, or 0 for none")
	}
	override(&limits.BudgetUSD, f.budget, f.changed("budget"))
	override(&limits.MaxDuration, f.duration, f.changed("max-duration"))
	return nil
}
