package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"time"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fairlead-dev/fairlead/internal/cluster"
)

const (
	// largestMessage is the engine's own limit.
	largestMessage = 400 << 20
	// farewell is how long calls may take to end once we are to exit. The engine kills us after 5 s.
	farewell = 3 * time.Second
)

// Serve answers the engine until the context ends or the engine has gone. It announces its port on out.
// Without an address it waits for an engine to attach, as under PULUMI_DEBUG_PROVIDERS.
func Serve(ctx context.Context, engineAddress string, out io.Writer) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("cannot listen on loopback: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := newServer(os.Getenv)
	if engineAddress != "" {
		if err := s.engine.connect(engineAddress, stop); err != nil {
			return err
		}
	}
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	if s.stderr, err = tapStderr(); err != nil {
		return err
	}
	rpc := grpc.NewServer(grpc.MaxRecvMsgSize(largestMessage), grpc.UnaryInterceptor(s.intercept))
	pulumirpc.RegisterResourceProviderServer(rpc, s)
	fmt.Fprintln(out, listener.Addr().(*net.TCPAddr).Port)

	failed := make(chan error, 1)
	go func() { failed <- rpc.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A signal may reach us while the engine still listens, as when a CI job is stopped. The calls in flight then
	// get a moment to hand it their state.
	_, _ = s.Cancel(ctx, nil) // it cannot fail
	go rpc.GracefulStop()
	select {
	case <-failed:
	case <-time.After(farewell):
	}
	return nil
}

func (s *server) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (response any, err error) {
	err = s.supervise(ctx, func(ctx context.Context) (err error) {
		response, err = handle(ctx, request)
		return err
	})
	return response, err
}

// supervise ends every call on Cancel, and is the one way out for errors, so that none leaves with a secret in it.
func (s *server) supervise(ctx context.Context, call func(context.Context) error) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.interruption(), func() { cancel(errInterrupted) })()
	defer func() {
		// A crash would take every operation in flight with it, and their state.
		if p := recover(); p != nil {
			err = fmt.Errorf("this is a bug in Fairlead: %v\n%s", p, debug.Stack())
		}
		err = s.forEngine(err)
	}()
	return call(ctx)
}

var errInterrupted = fmt.Errorf("the run was interrupted (%w)", context.Canceled)

// partialError is a failure after which the resource exists, in the given state.
type partialError struct {
	error
	state *pulumirpc.ErrorResourceInitFailed
}

func (e *partialError) Unwrap() error { return e.error }

func (s *server) forEngine(err error) error {
	if err == nil || status.Code(err) == codes.Unimplemented {
		return err
	}
	if cluster.IsPluginFailure(err) {
		err = fmt.Errorf("%w%s", err, s.stderr.quote())
	}
	message := s.vault.Redact(err.Error())
	if cluster.Is[queryError](err) {
		return status.Error(codes.InvalidArgument, message)
	}
	failure := status.New(codes.Unknown, message)
	if partial, ok := errors.AsType[*partialError](err); ok {
		partial.state.Reasons = []string{message}
		if detailed, err := failure.WithDetails(partial.state); err == nil {
			failure = detailed
		}
	}
	return failure.Err()
}
