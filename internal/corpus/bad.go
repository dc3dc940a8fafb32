package corpus

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var flappingLink = repeat(4, after(20, World.CutLink), after(25, World.MendLink))

var badReleases = []Kind{
	{Name: "never-ready", Source: "https://github.com/projectcalico/calico/issues/6442",
		New: "unready"},
	{Name: "crash", Source: "https://github.com/projectcalico/calico/issues/5661",
		New: "crash"},
	{Name: "unpullable", Source: "https://github.com/container-registry/harbor-workload-identity-federation/issues/5",
		New: "unpullable"},
	{Name: "wrong-architecture", Source: "https://github.com/kubernetes/node-problem-detector/issues/797",
		Harms: ExposedInSecond, Events: on(ExposedInSecond, after(0, crashEvery(0)))},
	{Name: "crash-on-arm64", Source: "https://github.com/kubernetes/node-problem-detector/issues/797",
		Harms: ExposedAtTheEnd, Events: slices.Concat(armAtTheEnd, on(ExposedAtTheEnd, after(0, crashEvery(20))))},
	{Name: "late-crash", Source: "https://github.com/fluent/fluent-bit/issues/6958",
		New: "crash-after-20s"},
	{Name: "late-crash-in-one-cluster", Source: "https://github.com/bottlerocket-os/bottlerocket/issues/4567", Quick: true,
		Harms: ExposedInSecond, Events: on(ExposedInSecond, after(0, crashEvery(20)))},
	{Name: "out-of-memory", Source: "https://github.com/IBM/core-dump-handler/issues/169",
		New: "crash-after-50s"},
	{Name: "killed-by-its-probe", Source: "https://github.com/sysdiglabs/sysdig-operator/pull/7",
		New: "crash-after-30s", EditNew: readyAfter(40)},
	{Name: "init-container-crash", Source: "https://github.com/projectcalico/cni-plugin/issues/957",
		EditNew: initContainer("crash", nil)},
	{Name: "sidecar-crash", Source: "https://github.com/kubernetes-sigs/vsphere-csi-driver/issues/2200",
		EditNew: initContainer("crash-after-20s", new(corev1.ContainerRestartPolicyAlways))},
	{Name: "evicted-again-and-again", Source: "https://github.com/kubernetes/kube-scheduler/issues/5",
		New: "evicted"},
	{Name: "crash-on-some-nodes", Source: "https://github.com/fluent/fluent-bit/issues/2508",
		Spills: "its pods are Ready for a moment, and the step's node is not among them",
		Harms:  ExposedAtTheEnd, Events: on(ExposedAtTheEnd, after(0, crashEvery(0)))},
	{Name: "bad-override", Source: "https://github.com/istio/istio/issues/50198",
		Harms: ExposedInSecond, Override: "crash-after-20s"},

	{Name: "missing-secret", Source: "https://github.com/kubernetes/kops/issues/9448", Quick: true,
		EditNew: mountSecret(Absent), Patience: 5 * time.Minute},
	{Name: "missing-host-path", Source: "https://github.com/fluent/helm-charts/issues/404",
		EditNew: mountAbsentFolder},
	{Name: "missing-config", Source: "https://github.com/metallb/metallb/issues/569",
		EditNew: readAbsentConfig},
	{Name: "missing-runtime", Source: "https://github.com/NVIDIA/gpu-operator/issues/730",
		EditNew: useAbsentRuntime},
	{Name: "requests-too-much", Source: "https://github.com/vmware-tanzu/helm-charts/issues/256",
		EditNew: requestCPU("1000")},
	{Name: "pods-refused", Source: "https://github.com/kubernetes-retired/kube-aws/pull/1459", Quick: true,
		EditNew: func(spec *corev1.PodSpec) { spec.ServiceAccountName = Absent }},

	{Name: "kills-its-node", Source: "https://github.com/falcosecurity/libs/issues/1359",
		Events: on(Exposed, after(5, World.PowerOff))},
	{Name: "kills-its-node-which-is-tainted", Source: "https://github.com/cilium/cilium/issues/31943",
		Events: on(Exposed, after(5, World.PowerOff), after(12, taint("node.cloudprovider.kubernetes.io/shutdown", corev1.TaintEffectNoSchedule)))},
	{Name: "breaks-a-node-whose-clock-is-behind", Source: "https://github.com/aws/amazon-vpc-cni-k8s/issues/1452", Quick: true,
		Events: slices.Concat(before(FirstNode, after(0, skew(-60))), on(Exposed, after(5, World.BreakNetwork)))},
	{Name: "reboot-loop", Source: "https://github.com/k8snetworkplumbingwg/sriov-network-operator/issues/1016",
		Events: on(Exposed, repeat(4, after(10, World.PowerOff), after(35, World.Boot))...)},
	{Name: "crash-under-auto-repair", Source: "https://github.com/kubernetes-sigs/cluster-api/issues/7353",
		Chosen: true, New: "crash", Events: on(Exposed, after(30, World.Delete), join(40, true))},

	{Name: "companion-crash", Source: "https://github.com/cilium/cilium/issues/32846",
		Harms: BadCompanion, OldCompanion: "good", NewCompanion: "crash"},
	{Name: "companion-late-crash", Source: "https://github.com/elastic/cloud-on-k8s/issues/2981",
		Harms: BadCompanion, OldCompanion: "good", NewCompanion: "crash-after-20s"},
	{Name: "new-companion-unpullable", Source: "https://github.com/kubernetes-csi/csi-driver-smb/issues/688",
		Harms: BadCompanion, NewCompanion: "unpullable"},

	{Name: "crash-across-hub-restarts", Source: "https://github.com/fluxcd/source-controller/issues/810", CutsOff: true,
		New: "crash-after-20s", Events: on(Canary, repeat(3, after(35, World.RestartHub))...)},
	{Name: "crash-over-a-flapping-link", Source: "https://github.com/rancher/rancher/issues/37807", CutsOff: true,
		New: "crash", Events: on(Canary, flappingLink...)},
	{Name: "lock-out", Source: "https://github.com/cilium/cilium/issues/44464", CutsOff: true,
		Chosen: true, Guarded: true, LocksOut: true, EditBoth: useHostPort},
	{Name: "first-install", Source: "https://failure-modes.dev/library/fm-009",
		Chosen: true, New: "crash", FirstInstall: true},

	{Name: "crash-after-minutes", Source: "https://github.com/falcosecurity/falco/issues/3599", Miss: "it is stable before it crashes",
		New: "crash-after-20m"},
	{Name: "ships-nothing-unchecked", Source: "https://github.com/kube-logging/logging-operator/issues/2057", Miss: "its pods and its nodes look well, and it has no check"},
}
