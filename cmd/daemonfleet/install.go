package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/daemonfleet/daemonfleet/cmd/daemonfleet/internal/manifest"
	"github.com/daemonfleet/daemonfleet/config"
)

func newInstallCommand(hub hubFlags) *cobra.Command {
	var crdsOnly, dryRun bool
	var image string
	cmd := &cobra.Command{
		Use:   "install [--crds-only] [--image IMAGE] [--dry-run]",
		Short: "Install or upgrade daemonfleet at the hub",
		Example: `  daemonfleet install --image registry.example.com/daemonfleet:v1
  daemonfleet install --crds-only   # to run the controller elsewhere`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder := "default"
			if crdsOnly {
				folder = "crd"
			}
			objects, err := embedded(folder)
			if err != nil {
				return err
			}
			if !dryRun {
				return install(cmd.Context(), cmd.OutOrStdout(), hub, objects, image)
			}
			var text bytes.Buffer
			setImage(objects, image)
			if err := writeYAML(&text, objects); err != nil {
				return err
			}
			_, err = text.WriteTo(cmd.OutOrStdout())
			return err
		},
	}
	cmd.Flags().BoolVar(&crdsOnly, "crds-only", false, "install only the CustomResourceDefinitions")
	cmd.Flags().StringVar(&image, "image", "", "the controller's image; the default is the one that is installed, or else that of `make image`")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the manifests instead of applying them")
	cmd.MarkFlagsMutuallyExclusive("crds-only", "image")
	return cmd
}

// embedded returns the objects of a file under config, or of a kustomization, which may only list resources.
func embedded(name string) (objects []manifest.Object, err error) {
	if data, err := config.Files.ReadFile(name); err == nil {
		return manifest.Parse(name, data)
	}
	var kustomization struct{ Resources []string }
	data, err := config.Files.ReadFile(path.Join(name, "kustomization.yaml"))
	if err = cmp.Or(err, yaml.Unmarshal(data, &kustomization)); err != nil {
		return nil, err
	}
	for _, resource := range kustomization.Resources {
		more, err := embedded(path.Join(name, resource))
		if err != nil {
			return nil, err
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

func isDeployment(object manifest.Object) bool { return object.GetKind() == "Deployment" }

// setImage returns the image that the controller gets.
func setImage(objects []manifest.Object, image string) string {
	at := slices.IndexFunc(objects, isDeployment)
	if at < 0 {
		return ""
	}
	containers, _, _ := unstructured.NestedFieldNoCopy(objects[at].Object, "spec", "template", "spec", "containers")
	manager := containers.([]any)[0].(map[string]any)
	if image != "" {
		manager["image"] = image
	}
	return manager["image"].(string)
}

func install(ctx context.Context, out io.Writer, hub hubFlags, objects []manifest.Object, image string) error {
	c, err := hub.client()
	if err != nil {
		return err
	}
	if err := checkHubVersion(ctx, hub); err != nil {
		return err
	}
	if at := slices.IndexFunc(objects, isDeployment); at >= 0 && image == "" {
		var installed appsv1.Deployment
		if err := c.Get(ctx, client.ObjectKeyFromObject(objects[at]), &installed); err == nil {
			image = installed.Spec.Template.Spec.Containers[0].Image
		} else if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the installed Deployment: %w", err)
		}
	}
	image = setImage(objects, image)
	for _, object := range objects {
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.Unstructured), client.ForceOwnership); err != nil {
			return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
		}
		fmt.Fprintf(out, "%s %s applied\n", object.GetKind(), object.GetName())
	}
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			if err := awaitEstablished(ctx, c, object.GetName()); err != nil {
				return fmt.Errorf("waiting for the hub to serve %s: %w", object.GetName(), err)
			}
		}
	}
	if image != "" {
		fmt.Fprintf(out, "The controller runs %s. Follow it with: kubectl rollout status -n daemonfleet-system deployment/daemonfleet\n", image)
	}
	return nil
}

func awaitEstablished(ctx context.Context, c client.Client, name string) error {
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		var crd apiextensionsv1.CustomResourceDefinition
		err := c.Get(ctx, client.ObjectKey{Name: name}, &crd)
		return slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
			return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
		}), err
	})
}
