"""What the report says, in its order, apart from any form."""
