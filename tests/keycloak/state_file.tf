# Every type, written as for Terraform's provider.

variable "realm" {
  type = string
}

resource "keycloak_realm" "it" {
  realm                 = var.realm
  display_name          = "Shop"
  access_token_lifespan = "90m"
  password_policy       = "length(8)"
  attributes            = { team = "web" }

  access_code_lifespan_login = "45m"
  direct_grant_flow          = "browser"

  smtp_server {
    host     = "mail.example.test"
    from     = "shop@example.test"
    starttls = true
    auth {
      username = "mailer"
      password = "mail-secret"
    }
  }
  internationalization {
    supported_locales = ["de", "en"]
    default_locale    = "en"
  }
  security_defenses {
    headers {}
    brute_force_detection {}
  }
  otp_policy {}
  web_authn_policy {}
  web_authn_passwordless_policy {}
}

resource "keycloak_openid_client" "api" {
  realm_id                 = keycloak_realm.it.id
  client_id                = "api"
  access_type              = "CONFIDENTIAL"
  service_accounts_enabled = true
  standard_flow_enabled    = true
  valid_redirect_uris      = ["https://shop.example.test/*"]
  extra_config             = { team = "web" }

  always_display_in_console             = true
  client_session_idle_timeout           = 600
  oauth2_device_code_lifespan           = 300
  client_secret_regenerate_when_changed = { round = "1" }

  authorization {
    policy_enforcement_mode = "ENFORCING"
  }
}

resource "keycloak_openid_client" "plain" {
  realm_id    = keycloak_realm.it.id
  client_id   = "plain"
  access_type = "PUBLIC"

  backchannel_logout_url = "https://shop.example.test/logout"
}

resource "keycloak_role" "reader" {
  realm_id  = keycloak_realm.it.id
  client_id = keycloak_openid_client.api.id
  name      = "reader"
}

resource "keycloak_role" "clerk" {
  realm_id        = keycloak_realm.it.id
  name            = "clerk"
  composite_roles = [keycloak_role.reader.id]
  attributes      = { floors = "2##1" }
}

resource "keycloak_group" "staff" {
  realm_id = keycloak_realm.it.id
  name     = "staff"
}

resource "keycloak_group" "night" {
  realm_id  = keycloak_realm.it.id
  parent_id = keycloak_group.staff.id
  name      = "night"
}

resource "keycloak_group_roles" "staff" {
  realm_id = keycloak_realm.it.id
  group_id = keycloak_group.staff.id
  role_ids = [keycloak_role.clerk.id, keycloak_role.reader.id]
}

resource "keycloak_user" "ada" {
  realm_id = keycloak_realm.it.id
  username = "ada"
  email    = "ada@example.test"
  initial_password {
    value = "first-secret"
  }
}

resource "keycloak_user_groups" "ada" {
  realm_id  = keycloak_realm.it.id
  user_id   = keycloak_user.ada.id
  group_ids = [keycloak_group.night.id]
}

resource "keycloak_user_roles" "robot" {
  realm_id   = keycloak_realm.it.id
  user_id    = keycloak_openid_client.api.service_account_user_id
  role_ids   = [keycloak_role.clerk.id]
  exhaustive = false
}

resource "keycloak_openid_client_scope" "orders" {
  realm_id = keycloak_realm.it.id
  name     = "orders"
}

resource "keycloak_openid_client_default_scopes" "api" {
  realm_id       = keycloak_realm.it.id
  client_id      = keycloak_openid_client.api.id
  default_scopes = ["profile", keycloak_openid_client_scope.orders.name]
}

resource "keycloak_openid_client_optional_scopes" "api" {
  realm_id        = keycloak_realm.it.id
  client_id       = keycloak_openid_client.api.id
  optional_scopes = ["phone"]
}

resource "keycloak_openid_audience_protocol_mapper" "api" {
  realm_id                 = keycloak_realm.it.id
  client_scope_id          = keycloak_openid_client_scope.orders.id
  name                     = "audience"
  included_client_audience = keycloak_openid_client.api.client_id
}

resource "keycloak_openid_user_attribute_protocol_mapper" "floor" {
  realm_id       = keycloak_realm.it.id
  client_id      = keycloak_openid_client.api.id
  name           = "floor"
  user_attribute = "floor"
  claim_name     = "floor"
}

resource "keycloak_openid_client_authorization_scope" "read" {
  realm_id           = keycloak_realm.it.id
  resource_server_id = keycloak_openid_client.api.resource_server_id
  name               = "read"
}

resource "keycloak_openid_client_authorization_resource" "orders" {
  realm_id           = keycloak_realm.it.id
  resource_server_id = keycloak_openid_client.api.resource_server_id
  name               = "orders"
  uris               = ["/orders/*"]
  scopes             = [keycloak_openid_client_authorization_scope.read.name]
  attributes         = { regions = "eu,us" }
}

resource "keycloak_openid_client_role_policy" "clerks" {
  realm_id           = keycloak_realm.it.id
  resource_server_id = keycloak_openid_client.api.resource_server_id
  name               = "clerks"
  type               = "role"
  logic              = "POSITIVE"
  decision_strategy  = "UNANIMOUS"
  role {
    id       = keycloak_role.clerk.id
    required = true
  }
}

resource "keycloak_openid_client_authorization_permission" "read" {
  realm_id           = keycloak_realm.it.id
  resource_server_id = keycloak_openid_client.api.resource_server_id
  name               = "may read"
  type               = "scope"
  resources          = [keycloak_openid_client_authorization_resource.orders.id]
  scopes             = [keycloak_openid_client_authorization_scope.read.id]
  policies           = [keycloak_openid_client_role_policy.clerks.id]
}
