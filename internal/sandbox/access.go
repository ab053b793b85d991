package sandbox

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// contextName is the name of the context, cluster and user in a sandbox's kubeconfig.
const contextName = "sandbox"

type keys struct {
	certificate, key []byte // for serving; the certificate is followed by its authority's
	accounts         []byte // signs service account tokens
	token            string // the administrator's
}

func newKeys() (k keys, err error) {
	k.token = rand.Text()
	k.certificate, k.key, err = cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.ParseIP(loopback)}, nil)
	if err != nil {
		return k, err
	}
	k.accounts, err = keyutil.MakeEllipticPrivateKeyPEM()
	return k, err
}

// Access is what a kubeconfig says. Change a field of Cluster.Access to get one for another identity or address.
type Access struct {
	Context   string
	Server    string
	CA        []byte
	Token     string
	Namespace string
}

// Write saves a kubeconfig with this one context.
func (a Access) Write(path string) error {
	content, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{a.Context: {Server: a.Server, CertificateAuthorityData: a.CA}},
		AuthInfos:      map[string]*api.AuthInfo{a.Context: {Token: a.Token}},
		Contexts:       map[string]*api.Context{a.Context: {Cluster: a.Context, AuthInfo: a.Context, Namespace: a.Namespace}},
		CurrentContext: a.Context,
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// Access returns the administrator's way in.
func (c *Cluster) Access() Access {
	return Access{Context: contextName, Server: "https://" + address(c.ports.api), CA: c.keys.certificate, Token: c.keys.token}
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.path("kubeconfig") }

// Config returns a new client configuration for the administrator, with no throttling.
func (c *Cluster) Config() *rest.Config {
	a := c.Access()
	return &rest.Config{
		Host: a.Server, BearerToken: a.Token, TLSClientConfig: rest.TLSClientConfig{CAData: a.CA},
		QPS: -1, WarningHandler: rest.NoWarnings{},
	}
}

// Certificate lets another server on loopback, such as a proxy or a webhook, be trusted under the cluster's CA.
func (c *Cluster) Certificate() (tls.Certificate, error) {
	return tls.X509KeyPair(c.keys.certificate, c.keys.key)
}

// Token returns a new token for a service account, which is created if need be. It has no rights until a role is bound to it.
func (c *Cluster) Token(ctx context.Context, namespace, name string) (string, error) {
	accounts := c.client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return "", fmt.Errorf("creating service account %s/%s: %w", namespace, name, err)
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	answer, err := accounts.CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token for %s/%s: %w", namespace, name, err)
	}
	return answer.Status.Token, nil
}
