package main

import (
	"errors"
	"os"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/weir-ratelimit/weir/internal/compat"
	"github.com/weir-ratelimit/weir/internal/server"
)

// countAsDropIn makes `weir serve` name and charge its buckets as drop-in mode does, so that it goes on with that mode's counters.
func countAsDropIn(flags *pflag.FlagSet, cfg *server.Config) error {
	if isShadow, _ := strconv.ParseBool(os.Getenv("SHADOW_MODE")); isShadow && !cfg.ObserveOnly {
		return errors.New("SHADOW_MODE has no effect on `weir serve`, which would begin to refuse clients; give --observe-only, or unset it")
	}
	reading := ruleFlags{flags: flags, algorithm: cfg.RuleOptions.DefaultAlgorithm}
	reader, err := reading.dropInReader()
	if err != nil {
		return err
	}
	cfg.RuleOptions = reader.options
	cfg.Limiter.Redis.Prefix = dropInPrefix(flags, os.Getenv("CACHE_KEY_PREFIX"), cfg.Limiter.Redis.Prefix)
	return nil
}

// dropInPrefix returns what starts the names of drop-in mode's keys. A --redis-prefix that is set replaces both parts.
func dropInPrefix(flags *pflag.FlagSet, cacheKeyPrefix, redisPrefix string) string {
	if isSet(flags, "redis-prefix") {
		return redisPrefix
	}
	return cacheKeyPrefix + redisPrefix
}

// isSet reports whether a flag was given, by itself or by its WEIR_ variable.
func isSet(flags *pflag.FlagSet, name string) bool {
	return flags.Changed(name) || os.Getenv(variableName("WEIR_", name)) != ""
}

// warnOfFreshCounters speaks up where `weir serve` seems to have taken the place of drop-in mode.
// Whoever has set --compat-counting to false has made the choice already.
func warnOfFreshCounters(flags *pflag.FlagSet, cfg *server.Config) {
	if variable := compat.Telltale(os.Environ()); variable != "" && !isSet(flags, "compat-counting") {
		cfg.Log.WithField("variable", variable).Warn("a variable of drop-in mode is set, but `weir serve` counts in other buckets, " +
			"so quotas start afresh; add --compat-counting to go on with drop-in mode's counters, or --compat-counting=false to silence this")
	}
}
