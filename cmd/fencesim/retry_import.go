package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/fencesim/fencesim/internal/outdir"
	"github.com/fencesim/fencesim/internal/retry/capture"
	"github.com/fencesim/fencesim/reports"
)

func retryImportCommand() *cobra.Command {
	var options capture.Options
	var out string
	cmd := &cobra.Command{
		Use:   "import RECORDING",
		Short: "Make a redacted trace from a HAR file, or a go-vcr or vcrpy cassette",
		Long: `Make a redacted trace from a HAR file, or a go-vcr or vcrpy cassette.

The trace has one operation's idempotency key, statuses and retry headers. It has no body, URL or other header.`,
		Example: `  fencesim retry import incident.har --max-attempts 4 > trace.json
  fencesim retry import cassette.yaml --key evt_1042 --out spike`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			trace, err := capture.Import(args[0], options)
			if err != nil {
				return err
			}
			if out == "" {
				return reports.JSON(os.Stdout, trace)
			}
			var written bytes.Buffer
			if err := outdir.Write(out, "trace.json", func(w io.Writer) error { return reports.JSON(io.MultiWriter(w, &written), trace) }); err != nil {
				return err
			}
			return outdir.Write(out, "trace.sha256", func(w io.Writer) error {
				_, err := fmt.Fprintf(w, "%x  trace.json\n", sha256.Sum256(written.Bytes()))
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Key, "key", "", "take the requests with this idempotency `KEY`, or give it to requests that have none")
	flags.StringVar(&options.URL, "url", "", "take only requests whose URL holds this `TEXT`")
	flags.IntVar(&options.Budget, "max-attempts", 0, "the budget (default: as many attempts as were recorded)")
	choiceFlag(cmd, &options.Conflict, "conflict", "what the partner means by a 409", "final", "in-progress")
	outFlag(cmd, &out, "write trace.json and trace.sha256 to `DIR`, not the trace to standard output")
	return cmd
}
