columns:
  id: {type: integer, required: true, unique: true}
  customer_name: {required: true}
  customer_email: {format: email}
  status: {in: [open, paid, void], required: true, generate: {weights: {open: 2, paid: 7, void: 1}}}
  quantity: {type: integer, required: true, min: 1, max: 50, generate: {distribution: zipf}}
  price: {type: number, required: true, above: 0, generate: {distribution: lognormal, mean: 40}}
  total: {type: number}
  paid_on: {type: date, min: 2025-01-01}
checks:
  - {name: total adds up, row: total = quantity * price}
  - {name: paid has a date, when: status = 'paid', row: paid_on is not null}
