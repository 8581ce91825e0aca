# Drafted by tieout from the 200 rows of good.csv, which pass.
# Ranges and lengths leave room to spare. Tighten what you know, and delete what was chance.
columns:
  id:
    type: integer
    required: true
    unique: true
    min: 0  # seen: 1
  day:
    type: date
    required: true
    min: 2023-01-01  # seen: 2024-03-01
  line:
    type: integer
    required: true
    min: 0  # seen: 0
    max: 10  # seen: 9
  status:
    type: text
    required: true
    in: [closed, open, void]
  amount:
    type: number
    required: true
    min: 0  # seen: 10.50
    max: 150  # seen: 99.50
  sku:
    type: text
    required: true
    matches: '[A-Z]{3}-[0-9]{4}'
  email:
    type: text
    required: true
    unique: true
    matches: '[^@ ]+@[^@ ]+'
checks:
  - name: 'one row for each day, line'
    unique: [day, line]
  - name: enough rows
    rows: {min: 100}  # seen: 200
