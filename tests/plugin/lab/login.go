package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

const digestKey = "digest"

// login is replaced when its write-only password changes. No plan and no state holds the password,
// so only a digest in the private bytes can tell.
type login struct{ kept }

func newLogin() resource.Resource {
	return &login{kept{"login", attributes{"password": schema.StringAttribute{Required: true, WriteOnly: true}}}}
}

func (l *login) Create(ctx context.Context, request resource.CreateRequest, response *resource.CreateResponse) {
	l.kept.Create(ctx, request, response)
	digest := passwordDigest(ctx, request.Config, &response.Diagnostics)
	response.Diagnostics.Append(response.Private.SetKey(ctx, digestKey, digest)...)
}

func (*login) ModifyPlan(ctx context.Context, request resource.ModifyPlanRequest, response *resource.ModifyPlanResponse) {
	if request.State.Raw.IsNull() || request.Plan.Raw.IsNull() {
		return
	}
	stored, problems := request.Private.GetKey(ctx, digestKey)
	response.Diagnostics.Append(problems...)
	if !bytes.Equal(stored, passwordDigest(ctx, request.Config, &response.Diagnostics)) {
		response.RequiresReplace.Append(path.Root("password"))
	}
}

// passwordDigest is a JSON string, as private values must be JSON.
func passwordDigest(ctx context.Context, config tfsdk.Config, problems *diag.Diagnostics) []byte {
	var password types.String
	problems.Append(config.GetAttribute(ctx, path.Root("password"), &password)...)
	return fmt.Appendf(nil, `"%x"`, sha256.Sum256([]byte(password.ValueString())))
}
