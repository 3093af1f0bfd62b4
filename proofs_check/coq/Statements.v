From McDiarmid Require PaperStatements TreeStatements GainStatements.
Include PaperStatements. Include TreeStatements. Include GainStatements.
