package scripted

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

// Vertex is a stand-in for Google Vertex AI and its token service, in front of a scripted Model. It gives its Token to the service
// account of KeyFile, and serves only requests that carry it.
type Vertex struct {
	Model                  http.Handler
	Project, Region, Token string
}

var serviceAccountKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// KeyFile returns the key of a made-up service account, whose tokens come from the server at that URL.
func (v Vertex) KeyFile(url string) []byte {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(serviceAccountKey())})
	return encode(map[string]string{
		"type": "service_account", "project_id": v.Project, "client_email": "scripted@example.test",
		"private_key": string(key), "token_uri": url + "/token",
	})
}

var vertexPath = regexp.MustCompile(`^/v1/projects/([^/]+)/locations/([^/]+)/publishers/anthropic/models/([^/]+):(streamR|r)awPredict$`)

// ServeHTTP answers one request.
func (v Vertex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := vertexPath.FindStringSubmatch(r.URL.Path); {
	case r.URL.Path == "/token" && signedByServiceAccount(r.PostFormValue("assertion")):
		writeJSON(w, encode(map[string]any{"access_token": v.Token, "token_type": "Bearer", "expires_in": 3600}))
	case r.Header.Get("Authorization") != "Bearer "+v.Token:
		Fail(http.StatusUnauthorized, "", "Request had invalid authentication credentials.", nil).writeFailure(w)
	case path == nil || path[1] != v.Project || path[2] != v.Region:
		Fail(http.StatusNotFound, "", "The scripted Vertex does not serve "+r.URL.Path, nil).writeFailure(w)
	default:
		body, _ := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes)) // The scripted model reports a part of a body.
		v.Model.ServeHTTP(w, asMessages(r, path[3], body))
	}
}

func signedByServiceAccount(jwt string) bool {
	claims, encoded, _ := strings.CutLast(jwt, ".")
	signature, err := base64.RawURLEncoding.DecodeString(encoded)
	sum := sha256.Sum256([]byte(claims))
	return err == nil && rsa.VerifyPKCS1v15(&serviceAccountKey().PublicKey, crypto.SHA256, sum[:], signature) == nil
}
