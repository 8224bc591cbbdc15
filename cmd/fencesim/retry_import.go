package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/console"
	"github.com/fencesim/fencesim/internal/input"
	"github.com/fencesim/fencesim/internal/outdir"
	"github.com/fencesim/fencesim/internal/retry/capture"
	"github.com/fencesim/fencesim/model/retry"
	"github.com/fencesim/fencesim/reports"
)

func retryImportCommand() *cobra.Command {
	var options capture.Options
	var out string
	cmd := &cobra.Command{
		Use:   "import RECORDING",
		Short: "Make a redacted trace from a HAR file, or a cassette of VCR, vcrpy or go-vcr",
		Long: `Make a redacted trace from a HAR file, or a cassette of VCR, vcrpy or go-vcr.

The trace has one operation's idempotency key, statuses and retry headers. It has no body, URL or other header.
A sensitive key is replaced. Stripe-Should-Retry and X-Should-Retry say whether a response is final.

The operation is that of the only key, or of the only one that failed and was retried. Otherwise choose with
--key, or with --url if the client changed its key. A retry that lost its key is kept, and a redirect is no
attempt. --out never replaces a trace that differs.`,
		Example: `  fencesim retry import incident.har --max-attempts 4 > trace.json
  fencesim retry import cassette.yaml --key evt_1042 --out spike`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			trace, err := capture.Import(args[0], options)
			if err != nil {
				return err
			}
			if trace.About != "" {
				fmt.Fprintln(os.Stderr, trace.About)
			}
			if out == "" {
				return reports.JSON(os.Stdout, trace)
			}
			return saveImported(out, trace)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Key, "key", "", "take the requests with this idempotency `KEY`, or give it to requests that have none")
	flags.StringVar(&options.URL, "url", "", "take only requests whose URL holds this `TEXT`")
	flags.IntVar(&options.Budget, "max-attempts", 0, "the budget (default: as many attempts as were recorded)")
	console.ChoiceFlag(cmd, &options.Conflict, "conflict", "what the partner means by a 409", "final", "in-progress")
	console.OutFlag(cmd, &out, "write trace.json and trace.sha256 to `DIR`, not the trace to standard output")
	return cmd
}

// saveImported writes a trace and its sum. It replaces no trace that differs, because users edit them.
func saveImported(dir string, trace *retry.Trace) error {
	var text bytes.Buffer
	if err := reports.JSON(&text, trace); err != nil {
		return err
	}
	path := filepath.Join(dir, "trace.json")
	earlier, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return input.FileError(path, err)
	}
	if err == nil && !bytes.Equal(earlier, text.Bytes()) {
		return fmt.Errorf("%s: another trace is there already; remove it, or give another --out", path)
	}
	if err := outdir.Write(dir, "trace.json", func(w io.Writer) error { return reports.JSON(w, trace) }); err != nil {
		return err
	}
	return outdir.Write(dir, "trace.sha256", func(w io.Writer) error {
		_, err := fmt.Fprintf(w, "%x  trace.json\n", sha256.Sum256(text.Bytes()))
		return err
	})
}
