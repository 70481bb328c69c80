terraform {
  required_providers {
    random = { source = "hashicorp/random" }
  }
}

variable "name" {}

variable "hours" {
  type    = number
  default = "12"
}

resource "tls_private_key" "this" {
  algorithm = "ED25519"
}

data "tls_public_key" "this" {
  private_key_pem = tls_private_key.this.private_key_pem
}

resource "tls_self_signed_cert" "this" {
  private_key_pem       = tls_private_key.this.private_key_pem
  validity_period_hours = var.hours
  allowed_uses          = ["server_auth"]

  subject {
    common_name  = var.name
    organization = "Shop"
  }
}

resource "tls_cert_request" "this" {
  private_key_pem = tls_private_key.this.private_key_pem

  dynamic "subject" {
    for_each = [var.name]
    content {
      common_name = subject.value
    }
  }
}

module "serial" {
  source = "./serial"
}

output "name" {
  value = tls_self_signed_cert.this.subject[0].common_name
}
