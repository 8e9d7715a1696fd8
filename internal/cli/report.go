package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"ralph/internal/app"
	"ralph/internal/report"
	"ralph/internal/ui"
)

type reportOptions struct {
	branch, html string
	markdown     bool
}

func newReportCommand() *cobra.Command {
	var o reportOptions
	cmd := &cobra.Command{
		Use:   "report",
		Short: "Sum up the latest run, failures first, in the terminal or as a web page",
		Args:  cobra.NoArgs,
		RunE:  inProject(o.run),
	}
	cmd.Flags().StringVar(&o.html, "html", "", "also write a self-contained page, with timeline, diffs and screenshots, to this `FILE`")
	cmd.Flags().BoolVar(&o.markdown, "markdown", false, "print Markdown, as for the summary of a CI job")
	branchFlag(cmd, &o.branch)
	return cmd
}

func (o *reportOptions) run(ctx context.Context, p *app.Project, _ []string) error {
	dir, err := p.LatestDir(o.branch)
	if err != nil {
		return err
	}
	state, err := p.State(ctx, o.branch)
	if err != nil {
		return err
	}
	dirs, err := p.RunsUpTo(dir, state)
	if err != nil {
		return err
	}
	r, err := report.New(state, dirs)
	if err != nil {
		return err
	}
	text := r.Text()
	if o.html != "" {
		var page bytes.Buffer
		if err := r.WriteHTML(ctx, &page, p.Store); err != nil {
			return err
		}
		if err := os.WriteFile(o.html, page.Bytes(), 0o644); err != nil {
			return fmt.Errorf("--html: %w", err)
		}
		text += "The page is in " + o.html
	}
	if o.markdown {
		_, err = os.Stdout.WriteString(r.Markdown())
		return err
	}
	ui.Say(os.Stdout, text)
	return nil
}
