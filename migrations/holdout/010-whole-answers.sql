-- The answer as it was graded: JSON text, or bytes that are not UTF-8. Null once a layer's room is used up.
ALTER TABLE result_outputs ADD COLUMN whole ANY;
-- Whether even that is only the start of a huge answer.
ALTER TABLE result_outputs ADD COLUMN is_cut INTEGER NOT NULL DEFAULT 0;
-- As JSON, how a program ended that gave no answer.
ALTER TABLE result_outputs ADD COLUMN ending TEXT;
