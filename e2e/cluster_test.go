package e2e

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fairlead-dev/fairlead/internal/rig"
	"github.com/fairlead-dev/fairlead/internal/rig/proxy"
	"github.com/fairlead-dev/fairlead/internal/sandbox"
)

// These commands look at objects, and provide further clusters, identities and a webhook.
func init() {
	registerNegatable("field", func(s *script, args []string) {
		err := s.fieldCheck(args)()
		if _, differs := err.(mismatch); err != nil && !differs { //nolint:errorlint // It is never wrapped.
			s.Check(err)
		}
		s.conclude(err)
	})
	register("await", func(s *script, args []string) { s.Check(rig.Eventually(s.ctx, s.fieldCheck(args))) })
	register("gone", func(s *script, args []string) { s.Check(s.absent(args)) })
	register("await-gone", func(s *script, args []string) { s.Check(rig.Eventually(s.ctx, func() error { return s.absent(args) })) })
	register("count", (*script).count)
	register("uids", (*script).compareUIDs)
	register("kubeconfig", (*script).kubeconfig)
	register("identity", (*script).identity)
	register("sandbox", (*script).sandbox)
	register("webhook", (*script).runWebhook)
}

// get returns what `kubectl get` prints.
func (s *script) get(args []string, more ...string) (string, error) {
	p := s.launch("kubectl", slices.Concat([]string{"get"}, args, more))
	if err := p.Wait(); err != nil {
		return "", fmt.Errorf("kubectl get: %w: %s", err, p.Stderr())
	}
	return p.Stdout(), nil
}

type mismatch struct{ got, want string }

func (m mismatch) Error() string { return fmt.Sprintf("got %q, want %q", m.got, m.want) }

func (s *script) fieldCheck(args []string) func() error {
	n := len(args)
	s.need(n >= 3, "OBJECT... JSONPATH VALUE")
	return func() error {
		got, err := s.get(args[:n-2], "--output=jsonpath="+args[n-2])
		if err == nil && got != args[n-1] {
			return mismatch{got, args[n-1]}
		}
		return err
	}
}

func (s *script) absent(args []string) error {
	names, err := s.get(args, "--ignore-not-found", "--output=name")
	if err == nil && names != "" {
		return fmt.Errorf("still there: %s", strings.Fields(names))
	}
	return err
}

func (s *script) count(args []string) {
	s.need(len(args) >= 2, "OBJECT... NUMBER")
	names, err := s.get(args[:len(args)-1], "--output=name")
	s.Check(err)
	if found := strings.Fields(names); fmt.Sprint(len(found)) != args[len(args)-1] {
		s.Fatalf("there are %d: %s", len(found), found)
	}
}

// A snapshot holds a query, and the name of each object that it found by UID.
type snapshot struct {
	query []string
	names map[string]string
}

func (s *script) snapshot(query []string) snapshot {
	table, err := s.get(query, "--no-headers", "--output=custom-columns=U:.metadata.uid,K:.kind,N:.metadata.name")
	s.Check(err)
	names := map[string]string{}
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) == 3 {
			names[fields[0]] = fields[1] + "/" + fields[2]
		}
	}
	if len(names) == 0 {
		s.Fatalf("no object matches %s", query)
	}
	return snapshot{query, names}
}

func (s *script) compareUIDs(args []string) {
	const usage = "save LABEL OBJECT... | same LABEL | kept LABEL | new LABEL"
	if len(args) > 2 && args[0] == "save" {
		s.uids[args[1]] = s.snapshot(args[2:])
		return
	}
	s.need(len(args) == 2 && s.uids[args[1]].names != nil, usage)
	before := s.uids[args[1]]
	now := s.snapshot(before.query)
	kept := maps.Clone(before.names)
	maps.DeleteFunc(kept, func(uid, _ string) bool { return now.names[uid] == "" })
	holds, known := map[string]bool{
		"same": maps.Equal(before.names, now.names), "kept": len(kept) == len(before.names), "new": len(kept) == 0,
	}[args[0]]
	s.need(known, usage)
	if !holds {
		s.Fatalf("the objects were\n%v\nand are\n%v", before.names, now.names)
	}
}

// usualAccess leads through the script's proxy, if it has one.
func (s *script) usualAccess() sandbox.Access {
	access := s.access()
	if s.front != nil {
		access.Server = s.front.URL()
	}
	return access
}

func (s *script) kubeconfig(args []string) {
	access := s.usualAccess()
	var moved, dead bool
	args = s.parse(args, func(f *flag.FlagSet) {
		f.StringVar(&access.Server, "server", access.Server, "")
		f.StringVar(&access.Token, "token", access.Token, "")
		f.StringVar(&access.Namespace, "namespace", access.Namespace, "")
		f.StringVar(&access.Context, "context", access.Context, "")
		f.BoolVar(&moved, "new-address", false, "")
		f.BoolVar(&dead, "dead", false, "")
	})
	s.need(len(args) == 1, "[-server URL | -new-address | -dead] [-token T] [-namespace N] [-context NAME] FILE")
	if moved || dead {
		front, err := proxy.Start(s.cluster)
		s.Check(err)
		s.Defer(front.Close)
		access.Server = front.URL()
		if dead {
			front.Down()
		}
	}
	s.Check(access.Write(s.MkAbs(args[0])))
}

func (s *script) identity(args []string) {
	s.need(len(args) > 0, "NAME RIGHT...")
	access := s.usualAccess()
	var err error
	access.Token, err = s.cluster.Token(s.ctx, s.namespace, args[0])
	s.Check(err)
	for _, right := range args[1:] {
		s.Check(rig.Grant(s.ctx, s.cluster, s.namespace, args[0], right))
	}
	s.Setenv("TOKEN", access.Token)
	s.Check(access.Write(s.MkAbs(args[0] + ".kubeconfig")))
}

func (s *script) sandbox(args []string) {
	common, err := sharedCluster()
	s.Check(err)
	switch action := strings.Join(args, " "); {
	case action == "second":
		second, err := secondCluster()
		s.Check(err)
		s.Check(rig.CreateNamespace(s.ctx, second, s.namespace))
		access := place{cluster: second, namespace: s.namespace}.access()
		access.Context = "second"
		s.Check(access.Write(s.MkAbs("second.kubeconfig")))
	case action == "own" && s.front == nil:
		own, err := sandbox.Start(s.ctx)
		s.Check(err)
		s.Defer(func() { _ = own.Stop() })
		s.cluster = own
		s.Check(rig.CreateNamespace(s.ctx, own, s.namespace))
		s.Check(s.access().Write(s.Getenv("KUBECONFIG")))
		s.Check(s.access().Write(s.Getenv("ADMIN")))
		s.Setenv("SERVER", s.access().Server)
	case action == "restart" && s.cluster != common:
		s.Check(s.cluster.RestartAPIServer(s.ctx))
	case action == "stop" && s.cluster != common:
		s.Check(s.cluster.Stop())
	default:
		s.need(false, "second | own (before any proxy) | restart (after own) | stop (after own)")
	}
}

func (s *script) runWebhook(args []string) {
	action := strings.Join(args, " ")
	var denial *metav1.Status
	if len(args) == 3 && args[0] == "deny" {
		code, err := strconv.ParseInt(args[1], 10, 32)
		s.Check(err)
		denial = &metav1.Status{Code: int32(code), Message: args[2]}
	}
	s.need(action == "" || action == "down" || action == "up" || denial != nil, "[down|up|deny CODE MESSAGE]")
	if s.webhook == nil {
		var err error
		s.webhook, err = rig.StartWebhook(s.ctx, s.cluster, s.namespace)
		s.Check(err)
		s.Defer(s.webhook.Close)
	}
	s.webhook.Down.Store(action == "down")
	s.webhook.Denial.Store(denial)
}
