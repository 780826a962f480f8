package compat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sirupsen/logrus"
)

// A parser stores a variable's value, or says what is wrong with it.
type parser func(value string) error

func into[T any](target *T, parse func(string) (T, error)) parser {
	return func(value string) (err error) {
		*target, err = parse(value)
		return err
	}
}

// expect returns nil if ok, and else an error that says what the value should be.
func expect(ok bool, value, wanted string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("%q is not %s", value, wanted)
}

func text(target *string) parser {
	return into(target, func(value string) (string, error) { return value, nil })
}

func flag(target *bool) parser {
	return into(target, func(value string) (bool, error) {
		on, err := strconv.ParseBool(value)
		return on, expect(err == nil, value, "true or false")
	})
}

func count(target *int) parser {
	return into(target, func(value string) (int, error) {
		n, err := strconv.Atoi(value)
		return n, expect(err == nil && n >= 0, value, "a whole number")
	})
}

func portNumber(target *int) parser {
	return into(target, func(value string) (int, error) {
		n, err := strconv.ParseUint(value, 10, 16)
		return int(n), expect(err == nil, value, "a port number")
	})
}

func ratio(target *float64) parser {
	return into(target, func(value string) (float64, error) {
		n, err := strconv.ParseFloat(value, 64)
		return min(n, 1), expect(err == nil && n >= 0, value, "a number from 0 to 1")
	})
}

func duration(target *time.Duration) parser {
	return into(target, func(value string) (time.Duration, error) {
		d, err := time.ParseDuration(value)
		return d, expect(err == nil && d >= 0, value, "a duration such as 10s")
	})
}

// oneOf accepts any case, and stores the lower.
func oneOf(target *string, choices ...string) parser {
	return into(target, func(value string) (string, error) {
		lower := strings.ToLower(value)
		return lower, expect(slices.Contains(choices, lower), value, "one of "+strings.Join(choices, ", "))
	})
}

func headerName(target *string) parser {
	return into(target, func(value string) (string, error) {
		return value, expect(regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$").MatchString(value), value, "a header's name")
	})
}

// pairs reads a list such as a:1,b:2. Its error quotes nothing, since a header may hold a token.
func pairs(target *map[string]string, separator string) parser {
	return into(target, func(value string) (map[string]string, error) {
		found := map[string]string{}
		for pair := range strings.SplitSeq(value, ",") {
			name, text, ok := strings.Cut(pair, separator)
			if name = strings.TrimSpace(name); !ok || name == "" {
				return nil, fmt.Errorf("it must be NAME%[1]sVALUE,NAME%[1]sVALUE", separator)
			}
			found[name] = text
		}
		return found, nil
	})
}

func logLevel(value string) (logrus.Level, error) {
	level, err := logrus.ParseLevel(value)
	return level, expect(err == nil, value, "debug, info, warn or error")
}

// logFormat takes any word but json for text, as envoyproxy/ratelimit does.
func logFormat(value string) (string, error) {
	if strings.EqualFold(value, "json") {
		return "json", nil
	}
	return "text", nil
}

func backend(value string) error {
	if strings.EqualFold(value, "memcache") {
		return errors.New("there is no Memcached store in Weir; use redis")
	}
	return expect(strings.EqualFold(value, "redis"), value, "redis")
}
