package cloud

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"

	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

// projectName allows the older ids that start with a domain, as in "example.com:app".
var projectName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]{0,127}$`)

// Vertex finds the user's Google Cloud account, by the application default credentials. It asks for no token yet.
func Vertex(h Host) (*Account, error) {
	region, project := h.first("CLOUD_ML_REGION"), h.first("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT")
	if err := checkRegion(region, "Google Vertex AI", "CLOUD_ML_REGION", "global or us-east5"); err != nil {
		return nil, err
	}
	account := &Account{Region: region, BaseURL: "https://" + vertexHost(region) + "/v1"}
	if IsOn(h.Getenv("CLAUDE_CODE_SKIP_VERTEX_AUTH")) {
		account.Authorize, account.Remedy = h.bearer(h.first("ANTHROPIC_AUTH_TOKEN")), "set ANTHROPIC_AUTH_TOKEN to a valid credential"
	} else {
		account.Remedy = "log in to Google Cloud (`gcloud auth application-default login` or GOOGLE_APPLICATION_CREDENTIALS) " +
			"as somebody who may use the model"
		// The library keeps this context for every later refresh.
		ctx := context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: h.Transport, Timeout: timeout})
		credentials, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, fmt.Errorf("%w; %s", err, account.Remedy)
		}
		account.Authorize, project = h.tokens(credentials), cmp.Or(project, credentials.ProjectID)
	}
	if !projectName.MatchString(project) {
		return nil, fmt.Errorf("a project is needed for Google Vertex AI, and it is %.64q: set ANTHROPIC_VERTEX_PROJECT_ID to its id", project)
	}
	account.Path = "/projects/" + project + "/locations/" + region
	return account, nil
}

func vertexHost(region string) string {
	switch region {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + region + ".rep.googleapis.com"
	}
	return region + "-aiplatform.googleapis.com"
}

func (h Host) tokens(credentials *google.Credentials) func(context.Context, *http.Request, []byte) error {
	// A person's login belongs to no project, so it names the one whose quota it uses.
	quotaProject := cmp.Or(h.first("GOOGLE_CLOUD_QUOTA_PROJECT"), gjson.GetBytes(credentials.JSON, "quota_project_id").Str)
	return func(_ context.Context, request *http.Request, _ []byte) error {
		token, err := credentials.TokenSource.Token()
		if err != nil {
			return err
		}
		h.Conceal(token.AccessToken)
		token.SetAuthHeader(request)
		if quotaProject != "" {
			request.Header.Set("X-Goog-User-Project", quotaProject)
		}
		return nil
	}
}
