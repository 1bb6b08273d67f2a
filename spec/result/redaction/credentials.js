const encodeSegment = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

/** A string that every planted credential contains, and that no result may contain. */
const MARKER = 'Zq7PLANTEDx9';

const JWT = [encodeSegment({ alg: 'HS256' }), encodeSegment({ sub: '7' }), `sig${MARKER}`].join(
  '.',
);

/** Credentials that are recognized under any member name. */
const CREDENTIALS_BY_FORMAT = {
  bcrypt: `$2b$12$${MARKER.padEnd(53, 'a')}`,
  argon2: `$argon2id$v=19$m=65536,t=3,p=4$c2FsdHNhbHQ$${MARKER}`,
  django: `pbkdf2_sha256$600000$saltsalt$${MARKER}=`,
  JWT,
  PEM: `-----BEGIN RSA PRIVATE KEY-----\nMIIEow${MARKER}\nAAAAB3NzaC1yc2E=\n-----END RSA PRIVATE KEY-----`,
  URL: `postgres://shop:p@ss${MARKER}@db.example.com:5432/shop`,
  query: `https://example.com/reset?user=7&reset_token=${MARKER}`,
};

/** Member names whose string value is a credential in any format. */
const CREDENTIAL_NAMES = [
  'password',
  'Password',
  'password_hash',
  'hashedPassword',
  'PASSWORD-DIGEST',
  'clientSecret',
  'aws_secret_access_key',
  'X-Api-Key',
  'private key',
  'accessToken',
  'refresh_tokens',
  'session.token',
  'resetPasswordToken',
];

module.exports = { CREDENTIAL_NAMES, CREDENTIALS_BY_FORMAT, JWT, MARKER };
