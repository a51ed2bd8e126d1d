configuration:
  make_token:
    name: Make an admin token
    description: At the next start, a new one appears below.
  admin_token:
    name: Admin token
    description: Sign in to the console with it, keep it elsewhere, and then empty this field.
  visit_days:
    name: Days for which visits are kept
    description: 0 turns the visit log off.
  certfile:
    name: Certificate
    description: A file in /ssl. Without one, the console has a certificate that it signed itself.
  keyfile:
    name: The certificate's key
    description: A file in /ssl.
