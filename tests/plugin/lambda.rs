//! A Lambda function gets the code that its plan built.
