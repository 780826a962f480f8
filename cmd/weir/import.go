package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/sirupsen/logrus"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/tools/importer"
	"github.com/weir-ratelimit/weir/pkg/store/redis"
)

// importFlags are the settings of `weir import`.
type importFlags struct {
	from       redisconn.Options
	fromPrefix string
	to         redis.Options
	rules      string
	reading    *ruleFlags
	dryRun     bool
}

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Charge buckets with what envoyproxy/ratelimit has counted",
		Long: `Charge Weir's buckets with what envoyproxy/ratelimit has counted in the windows
that are still open. Its Redis is only read. Running this again, even after a
crash or twice at once, adds only what the old service has counted since.

Give the rules and the --redis flags that Weir runs with, and --compat if it
runs in drop-in mode or with --compat-counting. Put URLs that hold passwords in
WEIR_FROM and WEIR_REDIS, which ps does not show.

Exits with 1 if it skipped some counters, and with 2 if it could not finish.`,
		Example: "  weir import --from redis://old:6379 --redis redis://new:6379 --rules config --compat --dry-run",
		Args:    cobra.NoArgs,
	}
	f := addImportFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd) }
	return cmd
}

func addImportFlags(flags *pflag.FlagSet) *importFlags {
	f := &importFlags{reading: addRuleFlags(flags)}
	flags.StringVar(&f.rules, "rules", "rules", "`path` of Weir's rule file, or of a folder of them")
	flags.BoolVar(&f.dryRun, "dry-run", false, "say what would be charged and skipped, and write nothing")
	flags.StringVar(&f.from.URL, "from", "", "`URL` of envoyproxy/ratelimit's Redis, in any form that --redis takes")
	flags.StringVar(&f.fromPrefix, "from-prefix", "", "`text` that starts the names of its counters (default $CACHE_KEY_PREFIX)")
	flags.StringVar(&f.from.Files.Password, "from-password-file", "", "`file` with that Redis's password or token")
	flags.StringVar(&f.from.Files.CA, "from-ca", "", "`file` of the only authority to trust for that Redis's certificate")
	flags.StringVar(&f.from.Files.Cert, "from-cert", "", "`file` of the client certificate for that Redis")
	flags.StringVar(&f.from.Files.Key, "from-key", "", "`file` of that certificate's key")

	target := &pflag.FlagSet{}
	addRedisFlags(target, &f.to, "`URL` of Weir's Redis, which may be the same one")
	target.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "redis-timeout" { // it is meant for one check, and an import sends a thousand charges at once
			flags.AddFlag(flag)
		}
	})
	return f
}

func (f *importFlags) run(cmd *cobra.Command) error {
	if f.from.URL == "" || f.to.URL == "" {
		return errors.New("give the URL of the old service's Redis as --from, and that of Weir's as --redis")
	}
	reader, err := f.reading.reader()
	if err != nil {
		return err
	}
	job := importer.Import{Prefix: f.fromPrefix, DryRun: f.dryRun}
	if job.Rules, err = reader.load(f.rules); err != nil {
		return err
	}
	if !isSet(cmd.Flags(), "from-prefix") {
		job.Prefix = os.Getenv("CACHE_KEY_PREFIX")
	}
	if f.reading.compat {
		f.to.Prefix = dropInPrefix(cmd.Flags(), job.Prefix, f.to.Prefix)
	}

	quietRedisClient(logrus.New())
	if job.From, err = redisconn.Open(f.from); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	defer job.From.Close()
	if job.To, err = redisconn.Open(redisconn.Options{URL: f.to.URL, Files: redisconn.Files(f.to.Files), Prefix: f.to.Prefix}); err != nil {
		return fmt.Errorf("--redis: %w", err)
	}
	defer job.To.Close()

	progress := newProgress(cmd.ErrOrStderr())
	job.Progress = func(counters int64) { progress.show(fmt.Sprint("Counters read so far: ", counters)) }
	report, err := job.Run(cmd.Context())
	progress.clear()
	if err == nil || report.Read > 0 {
		_, printErr := f.describe(job, report).WriteTo(cmd.OutOrStdout())
		err = errors.Join(err, printErr)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w\nThe import is not complete. Run it again: it charges nothing twice", err)
	case report.Skipped() > 0:
		return errFindings
	}
	return nil
}
