package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// clusterAccount is a ClusterRole, and the binding and ServiceAccount that it owns,
// all of one name. It may delete its own role, which revokes it at once.
type clusterAccount struct {
	cluster         client.Client
	namespace, name string
}

func (a clusterAccount) rules(wide bool) (rules []rbacv1.PolicyRule, err error) {
	files := []string{"member/role.yaml"}
	if wide {
		files = append(files, "member/wide_role.yaml")
	}
	for _, file := range files {
		objects, err := embedded(file)
		if err != nil {
			return nil, err
		}
		var role rbacv1.ClusterRole
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(objects[0].Object, &role); err != nil {
			return nil, err
		}
		rules = append(rules, role.Rules...)
	}
	return append(rules, rbacv1.PolicyRule{
		APIGroups: []string{rbacv1.GroupName}, Resources: []string{"clusterroles"}, ResourceNames: []string{a.name}, Verbs: []string{"delete"},
	}, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"serviceaccounts/token"}, ResourceNames: []string{a.name}, Verbs: []string{"create"},
	}), nil
}

func (a clusterAccount) exists(ctx context.Context) (bool, error) {
	err := a.cluster.Get(ctx, client.ObjectKey{Name: a.name}, &rbacv1.ClusterRole{})
	return err == nil, client.IgnoreNotFound(err)
}

func (a clusterAccount) ensureNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.namespace}}
	err := a.cluster.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)
	if apierrors.IsNotFound(err) {
		err = a.cluster.Create(ctx, namespace)
	}
	return err
}

// ensure creates or updates the account.
func (a clusterAccount) ensure(ctx context.Context, wide bool) error {
	rules, err := a.rules(wide)
	if err != nil {
		return err
	}
	if err := a.ensureNamespace(ctx); err != nil {
		return fmt.Errorf("making the namespace %s in the cluster, which takes an administrator: %w", a.namespace, err)
	}
	global, local := metav1.ObjectMeta{Name: a.name}, metav1.ObjectMeta{Namespace: a.namespace, Name: a.name}
	role, binding := &rbacv1.ClusterRole{ObjectMeta: global}, &rbacv1.ClusterRoleBinding{ObjectMeta: global}
	for _, part := range []struct {
		client.Object
		fill func()
	}{
		{role, func() { role.Rules = rules }},
		{&corev1.ServiceAccount{ObjectMeta: local}, func() {}},
		{binding, func() {
			binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: a.name}
			// An earlier join's account in another namespace keeps its rights: the hub may still be using it.
			binding.Subjects = append(slices.DeleteFunc(binding.Subjects, func(s rbacv1.Subject) bool {
				return s.Kind != rbacv1.ServiceAccountKind || s.Name != a.name || s.Namespace == a.namespace
			}), rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: a.namespace, Name: a.name})
		}},
	} {
		if _, err := controllerutil.CreateOrUpdate(ctx, a.cluster, part.Object, func() error {
			if part.fill(); part.Object == role {
				return nil
			}
			return controllerutil.SetOwnerReference(role, part.Object, a.cluster.Scheme())
		}); apierrors.IsForbidden(err) && part.GetNamespace() != "" {
			return fmt.Errorf("the cluster forbids an account in %s: choose another namespace with --cluster-namespace: %w", a.namespace, err)
		} else if err != nil {
			return fmt.Errorf("making the account %s in the cluster, which takes an administrator: %w", a.name, err)
		}
	}
	return nil
}

// lastingToken returns the Secret with a token that never expires. It goes with the ServiceAccount.
func (a clusterAccount) lastingToken(ctx context.Context) (*corev1.Secret, error) {
	token := &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken, ObjectMeta: metav1.ObjectMeta{
		Namespace: a.namespace, Name: a.name, Annotations: map[string]string{corev1.ServiceAccountNameKey: a.name},
	}}
	if err := a.cluster.Create(ctx, token); client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("making the Secret %s/%s in the cluster: %w", a.namespace, a.name, err)
	}
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		err := a.cluster.Get(ctx, client.ObjectKeyFromObject(token), token)
		return len(token.Data[corev1.ServiceAccountTokenKey]) > 0, err
	}); err != nil {
		return nil, fmt.Errorf("the cluster has put no token into Secret %s/%s: check that it runs serviceaccount-token-controller: %w", a.namespace, a.name, err)
	}
	return token, nil
}

// authority returns the CA that the cluster gives its own pods.
func (a clusterAccount) authority(ctx context.Context) ([]byte, error) {
	var published corev1.ConfigMap
	if err := a.cluster.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "kube-root-ca.crt"}, &published); err != nil {
		return nil, fmt.Errorf("the cluster's own CA is needed, and cannot be read: put it in the kubeconfig: %w", err)
	}
	return []byte(published.Data[corev1.ServiceAccountRootCAKey]), nil
}

func (a clusterAccount) revoke(ctx context.Context) error {
	if err := a.cluster.Delete(ctx, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: a.name}}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("revoking the account: delete ClusterRole %s in the cluster yourself: %w", a.name, err)
	}
	return nil
}
