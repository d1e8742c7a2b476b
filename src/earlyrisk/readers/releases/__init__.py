"""The layouts in which eRisk and MentalRiskES release their corpora."""
