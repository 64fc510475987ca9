"""From a call's shapes and dtypes to the launches that the chip would make. Nothing here touches data."""
