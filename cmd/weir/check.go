package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/tools/lint"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH...]",
		Short: "Find the mistakes in rule files, and in the set-up of Redis",
		Long: `Find the mistakes in rule files. The files and folders are loaded together, as
the server would load them. With --redis, it also asks whether limits would be
shared and exact there, and needs no PATH.

Exits with 0 if all is fine, 1 if there are errors (or, with --strict,
warnings), and 2 if the check could not run.`,
		Example: "  weir check --strict --envoy envoy/envoy.yaml rules\n  weir check --redis redis://redis:6379",
	}
	flags := cmd.Flags()
	strict := flags.Bool("strict", false, "fail on warnings too")
	envoy := flags.StringArray("envoy", nil, "compare the rules with the Envoy configuration at this `path`, a YAML or JSON file or a folder; repeat it for all parts of one deployment")
	asJSON := flags.Bool("json", false, "print JSON")
	github := flags.Bool("github", false, "print GitHub Actions annotations")
	reading := addRuleFlags(flags)
	redis := addRedisCheck(flags)
	cmd.MarkFlagsMutuallyExclusive("json", "github")

	cmd.Args = func(cmd *cobra.Command, paths []string) error {
		// A script may pass --envoy "$UNSET" to compare with nothing.
		*envoy = slices.DeleteFunc(*envoy, func(path string) bool { return path == "" })
		probing, err := redis.wanted()
		if err != nil || probing && len(*envoy) == 0 {
			return err
		}
		return cobra.MinimumNArgs(1)(cmd, paths)
	}
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		reader, err := reading.reader()
		if err != nil {
			return err
		}
		result, err := checkRules(paths, reader, *envoy)
		if err == nil && redis.options.URL != "" {
			err = redis.run(cmd.Context(), result)
		}
		if err != nil {
			return err
		}
		result.OK = result.Errors == 0 && (!*strict || result.Warnings == 0)
		if *asJSON {
			err = writeJSON(cmd.OutOrStdout(), result)
		} else {
			result.print(cmd.Context(), cmd.OutOrStdout(), *github)
		}
		if err == nil && !result.OK {
			return errFindings
		}
		return err
	}
	return cmd
}

type checkResult struct {
	OK       bool           `json:"ok"`
	Files    int            `json:"files"`
	Redis    string         `json:"redis,omitempty"` // the addresses that were probed
	Errors   int            `json:"errors"`
	Warnings int            `json:"warnings"`
	Findings []checkFinding `json:"findings"`

	nothingHolds bool // rules were loaded, and none of their limits holds
}

type checkFinding struct {
	Severity string `json:"severity"`
	Code     string `json:"code"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Message  string `json:"message"`
	Hint     string `json:"hint,omitempty"`
	Shard    string `json:"shard,omitempty"` // of Redis, in place of a file
}

func checkRules(paths []string, reader ruleReader, envoyPaths []string) (*checkResult, error) {
	result := &checkResult{Findings: []checkFinding{}}
	var files []rules.File
	for _, path := range paths {
		more, err := reader.read(filepath.Clean(path))
		if err := result.addErrors(err); err != nil {
			return nil, err
		}
		files = append(files, more...)
	}
	files = reader.merge(files)
	if result.Files = len(files); result.Files == 0 {
		return result, nil
	}
	set, err := rules.Parse(files, reader.options)
	if err := result.addErrors(err); err != nil || result.Errors > 0 {
		return result, err
	}
	result.nothingHolds = set.FirstThatHolds() == nil
	warnings, err := findWarnings(set, reader, envoyPaths)
	if err != nil {
		return nil, err
	}
	for _, w := range warnings {
		if w.IsNote {
			result.add("note", w.Code, w.Problem)
		} else {
			result.add("warning", w.Code, w.Problem)
			result.Warnings++
		}
	}
	return result, nil
}

func findWarnings(set *rules.Set, reader ruleReader, envoyPaths []string) ([]lint.Warning, error) {
	if len(envoyPaths) == 0 {
		return lint.Rules(set), nil
	}
	var dropInHeaders []string
	if dialect := reader.dialect(); dialect != nil && dialect.ResponseHeaders.Enabled {
		names := dialect.ResponseHeaders
		dropInHeaders = []string{names.Limit, names.Remaining, names.Reset}
	}
	warnings, err := lint.Envoy(set, envoyPaths, dropInHeaders)
	if err != nil {
		return nil, fmt.Errorf("--envoy: %w", err)
	}
	return warnings, nil
}

// addErrors takes in the loader's problems, and returns any other error.
func (r *checkResult) addErrors(err error) error {
	var problems rules.Problems
	if !errors.As(err, &problems) {
		return err
	}
	for _, p := range problems {
		r.add("error", "invalid", p)
	}
	r.Errors += len(problems)
	return nil
}

func (r *checkResult) add(severity, code string, p rules.Problem) {
	r.Findings = append(r.Findings, checkFinding{severity, code, p.Position.File, p.Position.Line, p.Position.Col, p.Msg, p.Hint, ""})
}

func (r *checkResult) print(ctx context.Context, w io.Writer, github bool) {
	var pathOf func(string) string
	if github {
		pathOf = githubPaths(ctx)
	}
	for _, f := range r.Findings {
		text, level := f.Message, strings.Replace(f.Severity, "note", "notice", 1)
		if f.Hint != "" {
			text += "; " + f.Hint
		}
		switch {
		case github && f.Shard != "":
			annotation{level: level, title: "weir " + f.Code, text: "Redis at " + f.Shard + ": " + text}.print(w)
		case f.Shard != "":
			fmt.Fprintf(w, "Redis at %s: %s: %s\n", mask.Plain(f.Shard), f.Severity, text)
		case github:
			annotation{level, pathOf(f.File), f.Line, f.Column, "weir " + f.Code, text}.print(w)
		default:
			fmt.Fprintf(w, "%s:%d:%d: %s: %s\n", mask.Plain(f.File), f.Line, f.Column, f.Severity, text)
		}
	}
	if r.Redis != "" {
		fmt.Fprintf(w, "Redis: %s, ", r.Redis)
	}
	fmt.Fprintf(w, "files: %d, errors: %d, warnings: %d\n", r.Files, r.Errors, r.Warnings)
}
