package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/spf13/pflag"
)

// applyEnvironment sets each flag that was not given from WEIR_<FLAG>, unless that is empty.
// Below that comes WEIR_DEFAULT_<FLAG>, which lets an image have defaults that `weir compat` does not see.
func applyEnvironment(flags *pflag.FlagSet) error {
	return errors.Join(applyVariables(flags, "WEIR_DEFAULT_"), applyVariables(flags, "WEIR_"))
}

func applyVariables(flags *pflag.FlagSet, prefix string) error {
	var problems []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := variableName(prefix, flag.Name)
		value := os.Getenv(variable)
		if flag.Changed || flag.Name == "help" || value == "" {
			return
		}
		if err := flag.Value.Set(value); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", variable, err))
		}
	})
	return errors.Join(problems...)
}

func variableName(prefix, flag string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// A parsedFlag checks its value as it is set, so that the error can name the
// flag or the variable that it came from.
type parsedFlag[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
}

// parsed returns a flag value whose default is what target holds.
func parsed[T any](target *T, kind string, parse func(string) (T, error)) pflag.Value {
	return parsedFlag[T]{target, kind, parse}
}

func (f parsedFlag[T]) String() string { return fmt.Sprint(*f.target) }
func (f parsedFlag[T]) Type() string   { return f.kind }

func (f parsedFlag[T]) Set(text string) error {
	value, err := f.parse(text)
	if err == nil {
		*f.target = value
	}
	return err
}

func positiveDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, fmt.Errorf("%q is not a duration above zero, such as 50ms", text)
	}
	return d, nil
}

func positiveCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%q is not a whole number above zero", text)
	}
	return n, nil
}

// logFlags are the flags of a command that logs.
type logFlags struct {
	level  logrus.Level
	format string
}

func addLogFlags(flags *pflag.FlagSet) *logFlags {
	f := &logFlags{level: logrus.InfoLevel, format: "text"}
	flags.Var(parsed(&f.level, "level", parseLogLevel), "log-level", "debug, info, warn or error")
	flags.Var(parsed(&f.format, "format", parseLogFormat), "log-format", "text or json")
	return f
}

func (f *logFlags) logger() *logrus.Logger {
	log := logrus.New()
	log.SetLevel(f.level)
	log.SetFormatter(&logrus.TextFormatter{FullTimestamp: true})
	if f.format == "json" {
		log.SetFormatter(&logrus.JSONFormatter{})
	}
	return log
}

func parseLogLevel(text string) (logrus.Level, error) {
	level, err := logrus.ParseLevel(text)
	if err != nil {
		return 0, fmt.Errorf("unknown log level %q (use debug, info, warn or error)", text)
	}
	return level, nil
}

func parseLogFormat(text string) (string, error) {
	if text != "text" && text != "json" {
		return "", fmt.Errorf("unknown log format %q (use text or json)", text)
	}
	return text, nil
}

// A negatedFlag is a switch that is on by default, for a field whose zero value must mean that.
type negatedFlag bool

func (f *negatedFlag) Type() string   { return "bool" }
func (f *negatedFlag) String() string { return strconv.FormatBool(!bool(*f)) }

func (f *negatedFlag) Set(text string) error {
	on, err := strconv.ParseBool(text)
	if err != nil {
		return fmt.Errorf("%q is neither true nor false", text)
	}
	*f = negatedFlag(!on)
	return nil
}

// A percentFlag is a percentage, kept as a number from 0 to 1. It needs its sign, since 0.1 could mean either.
type percentFlag float64

func (f *percentFlag) Type() string   { return "percent" }
func (f *percentFlag) String() string { return fmt.Sprintf("%.6g%%", 100*float64(*f)) }

func (f *percentFlag) Set(text string) error {
	number, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isShare := err == nil && percent >= 0 && percent <= 100; !isShare || !hasSign && percent != 0 {
		return fmt.Errorf("%q is not a percentage from 0%% to 100%% with its sign, such as 1%% or 0.5%%", text)
	}
	*f = percentFlag(percent / 100)
	return nil
}
