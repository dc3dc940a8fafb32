// Package copies knows the annotations in which tools keep a copy of a whole object. On a Secret they hold its data.
package copies

import corev1 "k8s.io/api/core/v1"

var annotations = []string{
	corev1.LastAppliedConfigAnnotation,
	"kapp.k14s.io/original",
	"kapp.k14s.io/original-diff",
	"objectset.rio.cattle.io/applied",
	"banzaicloud.com/last-applied",
}

// Drop deletes them from an object's annotations.
func Drop(from map[string]string) {
	for _, key := range annotations {
		delete(from, key)
	}
}
