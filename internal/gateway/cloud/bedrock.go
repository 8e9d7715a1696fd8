package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

// Bedrock finds the user's AWS account. It asks for no credential yet.
func Bedrock(h Host) (*Account, error) {
	// The library adds AWS_CA_BUNDLE only to its own type of client.
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DialContext, t.Proxy = h.Transport.DialContext, h.Transport.Proxy
	})
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(client), config.WithLogger(logging.Nop{}),
		// A request must not be signed with a credential that expires on its way.
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }))
	if err != nil {
		return nil, fmt.Errorf("the AWS settings cannot be read: %w; check AWS_PROFILE and ~/.aws/config", err)
	}
	region := cmp.Or(h.first("AWS_REGION"), settings.Region)
	if err := checkRegion(region, "Amazon Bedrock", "AWS_REGION", "us-east-1"); err != nil {
		return nil, err
	}
	account := &Account{Region: region, BaseURL: "https://bedrock-runtime." + region + ".amazonaws.com"}
	switch token := h.first("AWS_BEARER_TOKEN_BEDROCK"); {
	case token != "":
		account.Authorize, account.Remedy = h.bearer(token), "set AWS_BEARER_TOKEN_BEDROCK to a key that may invoke the model"
	case IsOn(h.Getenv("CLAUDE_CODE_SKIP_BEDROCK_AUTH")):
		account.Authorize, account.Remedy = h.bearer(h.first("ANTHROPIC_AUTH_TOKEN")), "set ANTHROPIC_AUTH_TOKEN to a valid credential"
	default:
		account.Authorize = h.signer(settings.Credentials, region)
		account.Remedy = "log in to AWS (`aws sso login`, AWS_PROFILE or AWS_ACCESS_KEY_ID) as somebody who may invoke the model"
	}
	return account, nil
}

func (h Host) signer(source aws.CredentialsProvider, region string) func(context.Context, *http.Request, []byte) error {
	signer := v4.NewSigner()
	return func(ctx context.Context, request *http.Request, body []byte) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		credentials, err := source.Retrieve(ctx)
		if err != nil {
			return err
		}
		h.Conceal(credentials.SecretAccessKey, credentials.SessionToken)
		sum := sha256.Sum256(body)
		return signer.SignHTTP(ctx, credentials, request, hex.EncodeToString(sum[:]), "bedrock", region, time.Now())
	}
}
