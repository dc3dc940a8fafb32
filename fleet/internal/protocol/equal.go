package protocol

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/daemonfleet/daemonfleet/apis/v1alpha1"
)

// SameOrder reports whether two orders would be stored alike, taking empty for absent. Comparing
// them by reflection would be a quarter of a planning pass. A test checks that no field is left out.
func SameOrder(a, b *v1alpha1.ClusterRolloutSpec) bool {
	sameTurn := a.FleetDaemonSet == b.FleetDaemonSet && a.Cluster == b.Cluster && a.Target == b.Target && a.Action == b.Action &&
		a.Turn == b.Turn && a.Attempt == b.Attempt && a.Stage == b.Stage &&
		a.Paused == b.Paused && a.Stable == b.Stable && a.Rollback == b.Rollback && a.Repair == b.Repair && a.Withdraw == b.Withdraw &&
		ptr.Equal(a.Allowance, b.Allowance) && ptr.Equal(a.Share, b.Share)
	sameContent := a.Revision == b.Revision && a.Content == b.Content && a.SecretsVersion == b.SecretsVersion && sameTailoring(&a.Tailoring, &b.Tailoring)
	sameSettings := a.Adopt == b.Adopt && a.DeletionPolicy == b.DeletionPolicy && a.Removals == b.Removals &&
		a.Soak == b.Soak && a.FailAfter == b.FailAfter && a.ProgressDeadline == b.ProgressDeadline &&
		a.Update.Strategy == b.Update.Strategy && a.Update.PrePull == b.Update.PrePull &&
		ptr.Equal(a.Update.MaxUnavailable, b.Update.MaxUnavailable) && ptr.Equal(a.Update.MaxSurge, b.Update.MaxSurge) &&
		slices.Equal(a.Steps, b.Steps) && slices.Equal(a.Limits, b.Limits) && slices.EqualFunc(a.Calendars, b.Calendars, sameCalendar)
	sameApprovals := a.ApprovedRemoval == b.ApprovedRemoval && slices.Equal(a.Overwrite, b.Overwrite) && slices.Equal(a.HandOver, b.HandOver) &&
		a.Consent.All == b.Consent.All && slices.Equal(a.Consent.Nodes, b.Consent.Nodes)
	return sameTurn && sameContent && sameSettings && sameApprovals && sameTrial(a, b)
}

func sameTrial(a, b *v1alpha1.ClusterRolloutSpec) bool {
	sameChecks := len(a.Health.Checks)+len(b.Health.Checks) == 0 || equality.Semantic.DeepEqual(a.Health.Checks, b.Health.Checks)
	sameSelector := a.CanarySelector == b.CanarySelector || equality.Semantic.DeepEqual(a.CanarySelector, b.CanarySelector)
	sameFailSafe := a.FailSafe == b.FailSafe || equality.Semantic.DeepEqual(a.FailSafe, b.FailSafe)
	sameExposure := a.Exposure == b.Exposure && a.ConfirmAfter == b.ConfirmAfter && sameFailSafe
	return sameExposure && a.Health.BuiltIn == b.Health.BuiltIn && sameChecks && sameSelector && a.Waived == b.Waived && sameClasses(a.Classes, b.Classes)
}

func sameClasses(a, b *v1alpha1.ClassRules) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Soak == b.Soak && slices.Equal(a.By, b.By) && slices.Equal(a.Labels, b.Labels) && slices.Equal(a.Proven, b.Proven) && slices.Equal(a.Try, b.Try)
}

func sameTailoring(a, b *v1alpha1.Tailoring) bool {
	return slices.Equal(a.Overrides, b.Overrides) && slices.Equal(a.Secrets, b.Secrets) && maps.Equal(a.Values, b.Values) &&
		(a.Claims == b.Claims || equality.Semantic.DeepEqual(a.Claims, b.Claims))
}

func sameCalendar(a, b v1alpha1.Calendar) bool {
	return a.Policy == b.Policy && slices.Equal(a.Windows, b.Windows)
}
