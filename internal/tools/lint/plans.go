package lint

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/text/ruletext"
	"github.com/weir-ratelimit/weir/pkg/bucket"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

// This file is about keys that hold a customer's plan. In the shape of the rules a plan
// is no different from a method or a route, so only the words that they use can tell.

var (
	// planKey matches `plan`, `x-user-tier`, `planId` and `billingPlan`, but not `frontier`.
	planKey = regexp.MustCompile(`((^|[^a-zA-Z])(?i:plan|tier)|[a-z](Plan|Tier))(?i:[-_.]?(id|name|type))?$`)
	// planName leaves out words such as `team` and `standard`, which name other things as often.
	planName = regexp.MustCompile(`^(free|freemium|trial|hobby|starter|basic|plus|pro|professional|premium|paid|business|enterprise|bronze|silver|gold|platinum)$`)
)

// planKeys returns the keys that are called a plan or a tier, or whose rules name two of the usual plans.
// It leaves out the tier that Weir inserts, and the default keys of Envoy's actions, which serve many ends at once.
func planKeys(d *rules.Domain) map[string]bool {
	plans, firstName := map[string]bool{}, map[string]string{}
	walk(d.Nodes, nil, func(path []*rules.Node) {
		n := last(path)
		if _, isSeen := plans[n.Key]; !isSeen {
			plans[n.Key] = planKey.MatchString(n.Key)
		}
		for _, value := range n.Selector.Values {
			switch name := strings.ToLower(value); {
			case !planName.MatchString(name):
			case firstName[n.Key] == "":
				firstName[n.Key] = name
			case firstName[n.Key] != name:
				plans[n.Key] = true
			}
		}
	})
	for key := range maps.Values(defaultKeys) {
		delete(plans, key)
	}
	if d.Tiers.From != "" {
		delete(plans, tierKey)
	}
	return plans
}

// A planCheck warns once for each key, since one edit cures all of its limits.
type planCheck struct {
	*report
	domain  *rules.Domain
	origins valueOrigins
	plans   map[string]bool

	saidReset, saidUnlimited map[string]bool
	quotas                   map[quota]*rules.Limit // the first of each
	match                    rules.Match
}

// A quota is what the limits of several plans have in common if they are meant to be one count.
type quota struct {
	bucket, name string
	period       time.Duration
}

func (r *report) checkPlans(d *rules.Domain, origins valueOrigins) {
	c := planCheck{
		report: r, domain: d, origins: origins, plans: planKeys(d),
		saidReset: map[string]bool{}, saidUnlimited: map[string]bool{}, quotas: map[quota]*rules.Limit{},
	}
	walk(d.Nodes, nil, func(path []*rules.Node) {
		for i, n := range path {
			if c.plans[n.Key] && len(last(path).Limits) > 0 {
				c.checkReset(path, n)
				c.checkUnnamed(path, i)
			}
		}
	})
}

func isQuota(l *rules.Limit) bool {
	return l.Algorithm != bucket.Concurrent && l.Period >= bucket.Day && l.Count > 0 && !l.Shadow
}

// checkReset looks at the limits of one client. A bucket that a whole plan shares is not the customer's to keep.
func (c *planCheck) checkReset(path []*rules.Node, plan *rules.Node) {
	isPerClient := slices.ContainsFunc(namingNodes(c.domain, path), func(n *rules.Node) bool {
		return !c.plans[n.Key] && !n.ShareThreshold && !isExact(n)
	})
	for _, l := range last(path).Limits {
		switch {
		case !isPerClient || !isQuota(l):
		case c.domain.Keys[plan.Key].NotInBucket:
			c.checkCountedAlike(path, l)
		case !c.saidReset[plan.Key] && (!plan.ShareThreshold || !takesAnyValue(plan)):
			c.saidReset[plan.Key] = true
			c.warn("plan-resets", l.Position, "set `keys: {"+plan.Key+": {in_bucket: false}}`, which starts these counters afresh once",
				"`%s` names the bucket, so a client whose plan changes gets a fresh %s", plan.Key, ruletext.Rate(l))
		}
	}
}

// checkCountedAlike finds a quota that two plans keep in different buckets, although the plan names none.
func (c *planCheck) checkCountedAlike(path []*rules.Node, l *rules.Limit) {
	q := quota{bucketName(c.domain, path), l.Name, l.Period}
	switch first := c.quotas[q]; {
	case first == nil:
		c.quotas[q] = l
	case first.Node() != l.Node() && !slices.ContainsFunc(first.Node().Limits, func(other *rules.Limit) bool { return sortOf(other) == sortOf(l) && other.Months == l.Months }):
		c.warn("plan-resets", l.Position, "give both the same `algorithm`, `align` and unit",
			"this limit is counted in another way than that of another plan (%s), so a client whose plan changes gets a fresh %s", first.Position, ruletext.Rate(l))
	}
}

// checkUnnamed asks the matcher about a request that follows the path, but with another plan at place i.
func (c *planCheck) checkUnnamed(path []*rules.Node, i int) {
	plan := path[i]
	from := c.origins.ofKey[plan.Key]
	// With Envoy's config at hand, `envoy-tier` knows more of a tier, and fixed text brings no surprise.
	if c.saidUnlimited[plan.Key] || takesAnyValue(plan) || from == fromFixedText || from != 0 && plan.Key == tierKey {
		return
	}
	entries := example(path, c.domain.Tiers.Default)
	if c.domain.Match(entries, &c.match); len(c.match.Limits) == 0 {
		return
	}
	entries[i].Value = unnamedValue
	if c.domain.Match(entries, &c.match); len(c.match.Limits) == 0 && c.match.Unlimited == 0 && c.match.Listing == rules.Unlisted {
		c.saidUnlimited[plan.Key] = true
		c.warn("plan-unlimited", plan.Position, "add a rule with `key: "+plan.Key+"` and no value, which takes every other plan, and give it limits or `unlimited: true`",
			"a `%s` that no rule names meets no limit here", plan.Key)
	}
}
