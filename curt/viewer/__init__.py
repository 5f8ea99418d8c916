"""`curt view`: the pages of `report/`, served to one browser and kept up to date."""
