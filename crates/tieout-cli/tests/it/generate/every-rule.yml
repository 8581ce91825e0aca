columns:
  id: {type: integer, required: true, unique: true, order: increasing, no_gaps: 1}
  token: {type: uuid, unique: true}
  name: {required: true, max_length: 30}
  email: {format: email, unique: true, max_length: 200}
  code: {matches: '[A-Z]{3}-\d{4}', unique: true, required: true}
  tag: {matches: '(red|green|blue)_\w+', not_matches: '.*7', min_length: 8, max_length: 12}
  status: {in: [open, closed, void], required: true, generate: {weights: {open: 6, closed: 3, void: 1}}}
  quantity: {type: integer, required: true, min: 1, max: 50, not_in: [13]}
  price: {type: number, required: true, above: 0, below: 1000, generate: {distribution: lognormal, mean: 80, deviation: 40}}
  total: {type: number, max: 20000}
  opened: {type: date, required: true, min: 2024-01-01, max: today}
  closed_on: {type: date, min: 2024-01-01}
  seen: {type: timestamp, freshness: 2h}
  starts: {type: time, min: '08:00:00', max: '17:30:00'}
  gift: {type: boolean}
  body: {type: json}
  pin: {type: integer, length: 4}
  shop: {distinct: {max: 12}}
  wait: {min: 0, quantile: {at: 0.9, min: 20, max: 30}}
  card: {format: credit_card}
  iban: {format: iban}
  isin: {format: isin}
  phone: {format: phone}
  site: {format: url}
  host: {format: hostname}
  v4: {format: ipv4}
  v6: {format: ipv6}
  stamp: {format: timestamp}
  blob: {format: base64}
  note: {format: trimmed, length: 9}
  password: {present: false}
checks:
  - {name: total, row: total = quantity * price}
  - {name: closed has a date, when: status = 'closed', row: closed_on is not null}
  - {name: only closed has a date, when: status <> 'closed', row: closed_on is null}
  - {name: in time, row: opened <= closed_on}
  - {name: void is small, when: status = 'void', column: quantity, max: 3}
  - {name: void is marked, when: status = 'void', column: tag, matches: 'red_x[a-f]{4}'}
  - {unique: [name, opened]}
  - {in_order: [id, email, name]}
  - {rows: {min: 10}}
  - {table: sum(quantity) > 0}
