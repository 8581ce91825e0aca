# population.csv holds table 4.2 of "Improving the Quality Validation of Semi-Structured Data Process
# Using Hadoop" (doi:10.21203/rs.3.rs-1216297/v1, CC BY 4.0).
columns:
  LocID: {type: integer, unique: true}
  Location: {required: true}
  AgeGrp: {matches: '\d+-\d+'}
  PopMale: {min: 0}
checks:
  - name: sexes add up
    row: abs(PopMale + PopFemale - PopTotal) <= 0.05
