package server

import (
	"context"
	"strings"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

const (
	// maxLoggedProblems bounds the log lines for one bad version of the rules.
	maxLoggedProblems = 20
	// banLoadTimeout is the longest that the reading of bans holds readiness back.
	banLoadTimeout = 3 * time.Second
)

// updateRules takes a version of the rules from their source: it puts a good
// one in force, and reports a bad one.
func (s *Server) updateRules(set *rules.Set, err error) {
	defer s.rulesChanged(err)
	if err != nil {
		problems := strings.Split(err.Error(), "\n")
		for _, problem := range problems[:min(len(problems), maxLoggedProblems)] {
			s.log.WithField(logrus.ErrorKey, problem).Error("the new rules are rejected; the last good ones stay in force")
		}
		if more := len(problems) - maxLoggedProblems; more > 0 {
			s.log.WithField("count", more).Error("the new rules have more problems")
		}
		s.insight.Rejected(err)
		s.metrics.Reloads.Failed(time.Now())
		return
	}
	for _, warning := range set.Warnings()[:min(len(set.Warnings()), maxLoggedProblems)] {
		s.log.WithField("warning", warning.String()).Warn("a rule may not be read as it was meant")
	}
	s.warnOfUnsharedHolds(set)
	s.control.SetFiles(set)
	s.unmatched.Reset()
	s.insight.Reloaded(set.Hash())
	if files := s.source.Files(); len(files) > 0 { // a version without files has no hash to return to
		s.history.Loaded(set.Hash(), files, time.Now())
	}
	if !s.hasRules.Load() {
		s.awaitBans()
	}
	s.hasRules.Store(true)
	s.log.WithFields(logrus.Fields{"hash": set.Hash(), "domains": len(set.Domains())}).Info("rules loaded")
	s.metrics.Reloads.Succeeded(set.Hash(), set.Digest(), time.Now())
}

// awaitBans keeps a new replica from being ready while it would admit banned clients.
func (s *Server) awaitBans() {
	ctx, cancel := context.WithTimeout(context.Background(), banLoadTimeout)
	defer cancel()
	if err := s.engine.Bans().AwaitLoaded(ctx); err != nil {
		s.log.WithError(err).Warn("ready without all the bans: banned clients may pass until Redis has told of them")
	}
}
