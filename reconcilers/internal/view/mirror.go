package view

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
)

// mirror is the store of a watch that feeds the view directly. An informer would put two queues and five goroutines between them, for each kind of each cluster.
type mirror[T runtime.Object] struct {
	cluster *Cluster
	trim    func(T)
	set     func(before, after T) []Change
	objects map[toolscache.ObjectName]T
	// synced is called after the first list.
	synced func()
}

func newMirror[T runtime.Object](c *Cluster, trim func(T), set func(before, after T) []Change, synced func()) *mirror[T] {
	return &mirror[T]{cluster: c, trim: trim, set: set, objects: map[toolscache.ObjectName]T{}, synced: sync.OnceFunc(synced)}
}

// run watches until ctx ends.
func (m *mirror[T]) run(ctx context.Context, source toolscache.ListerWatcher, kind T) {
	reflector := toolscache.NewReflector(source, kind, m, 0)
	var retry wait.Backoff
	for ctx.Err() == nil {
		began := time.Now()
		if err := reflector.ListAndWatchWithContext(ctx); err != nil {
			m.cluster.watchFailed(ctx, reflector, err)
		}
		if retry.Duration == 0 || time.Since(began) > time.Minute {
			retry = wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 6}
		}
		pause(ctx, retry.Step())
	}
}

// Transformer trims the objects of a first list as they come.
func (m *mirror[T]) Transformer() toolscache.TransformFunc {
	return func(object any) (any, error) {
		m.cluster.guard(func() { m.trim(object.(T)) })
		return object, nil
	}
}

func (m *mirror[T]) change(before, after T) {
	m.cluster.guard(func() { m.cluster.edit(func() []Change { return m.set(before, after) }) })
}

func (m *mirror[T]) Add(object any) error {
	name, err := toolscache.ObjectToName(object)
	before, after := m.objects[name], object.(T)
	m.cluster.guard(func() { m.trim(after) })
	m.objects[name] = after
	m.change(before, after)
	return err
}

func (m *mirror[T]) Update(object any) error { return m.Add(object) }
func (*mirror[T]) Resync() error             { return nil }

func (m *mirror[T]) Delete(object any) error {
	name, err := toolscache.ObjectToName(object)
	m.drop(name)
	return err
}

func (m *mirror[T]) drop(name toolscache.ObjectName) {
	if before, known := m.objects[name]; known {
		var none T
		delete(m.objects, name)
		m.change(before, none)
	}
}

// Replace drops first, so that no pod that has gone looks available beside news that came after.
func (m *mirror[T]) Replace(objects []any, _ string) error {
	listed := make(map[toolscache.ObjectName]bool, len(objects))
	for _, object := range objects {
		name, _ := toolscache.ObjectToName(object) // Add reports that error.
		listed[name] = true
	}
	for name := range m.objects {
		if !listed[name] {
			m.drop(name)
		}
	}
	for _, object := range objects {
		if err := m.Add(object); err != nil {
			return err
		}
	}
	m.synced()
	return nil
}
