# Drafted by tieout from the 200 rows of good.csv, which pass.
# Ranges and lengths leave room to spare. Tighten what you know, and delete what was chance.
columns:
  id:
    type: integer
    required: true
    unique: true
    min: 0  # seen: 1
    generate: {between: [1, 200]}
  day:
    type: date
    required: true
    min: 2023-01-01  # seen: 2024-03-01
    generate: {quantiles: {0%: 2024-03-01, 25%: 2024-03-05, 50%: 2024-03-10, 75%: 2024-03-15, 100%: 2024-03-20}}
  line:
    type: integer
    required: true
    min: 0  # seen: 0
    max: 10  # seen: 9
    generate: {weights: {0: 20, 1: 20, 2: 20, 3: 20, 4: 20, 5: 20, 6: 20, 7: 20, 8: 20, 9: 20}}
  status:
    type: text
    required: true
    in: [closed, open, void]
    generate: {weights: {closed: 67, open: 67, void: 66}}
  amount:
    type: number
    required: true
    min: 0  # seen: 10.50
    max: 150  # seen: 99.50
    generate: {quantiles: {0%: 10.50, 1%: 10.50, 5%: 13.50, 25%: 31.50, 50%: 53.50, 75%: 76.50, 95%: 94.50, 99%: 98.50, 100%: 99.50}}
  sku:
    type: text
    required: true
    matches: '[A-Z]{3}-[0-9]{4}'
    generate: {between: [8, 8], distinct: 40}
  email:
    type: text
    required: true
    unique: true
    matches: '[^@ ]+@[^@ ]+'
    generate: {fake: email}
checks:
  - name: 'one row for each day, line'
    unique: [day, line]
  - name: enough rows
    rows: {min: 100}  # seen: 200
